//! The stack trace that may end a fault's message. It is for the game's author, and not for
//! players.

use crate::Fault;

#[doc(hidden)]
impl Fault {
    /// What starts each call of a stack trace.
    pub const STACK_FRAME: &str = "\n    at ";

    /// The fault without its stack trace, and that trace's calls with the innermost first.
    pub fn split_stack(&self) -> (Self, Vec<&str>) {
        let mut parts = self.message.split(Self::STACK_FRAME);
        let message = parts.next().unwrap_or_default().into();
        (Self { message, file: self.file.clone(), line: self.line }, parts.collect())
    }

    /// The fault without its stack trace, and without the folders of an absolute path or a URL,
    /// which a source map may give.
    pub fn for_players(&self) -> Self {
        let (mut fault, _) = self.split_stack();
        if let Some(file) = &mut fault.file
            && (file.starts_with(['/', '\\']) || file.contains(':'))
        {
            file.drain(..file.rfind(['/', '\\']).map_or(0, |slash| slash + 1));
        }
        fault
    }
}
