//! The limit on open sockets.

/// Raises the soft limit on open files to the hard one. The usual 1,024 only protects programs that
/// still use `select`.
pub fn raise_file_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let Rlimit { current: Some(current), maximum } = getrlimit(Resource::Nofile) else {
            return;
        };
        // macOS reports no hard limit, yet may refuse more than this.
        let raised = current.max(maximum.unwrap_or(10_240));
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum });
    }
}
