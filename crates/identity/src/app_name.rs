//! Names that the Noita Together app can cope with.
//!
//! The app puts its own user's name into a regular expression, unescaped, for every line of chat.
//! With `C++` or `Bob :)` that throws, and the user sees no chat.

/// What has a meaning in a JavaScript regular expression. A dot is left out: it also matches
/// itself.
const SYNTAX: &str = r"\^$|?*+()[]{}";

/// Unicode has a fullwidth form of each printable ASCII character, this far above it.
const FULLWIDTH_OFFSET: u32 = 0xfee0;

/// The name with each such character in its fullwidth form, so `C++` becomes `C＋＋`.
///
/// Two names may give the same result, so it is only for showing. Privileges, accounts and ids go
/// by the original.
pub fn name_for_app(name: &str) -> String {
    let fullwidth = |c: char| char::from_u32(u32::from(c) + FULLWIDTH_OFFSET);
    name.chars().map(|c| fullwidth(c).filter(|_| SYNTAX.contains(c)).unwrap_or(c)).collect()
}
