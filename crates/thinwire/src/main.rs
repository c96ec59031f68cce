//! The `thinwire` command.

fn main() -> std::process::ExitCode {
    thinwire::main()
}
