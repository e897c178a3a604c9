//! The `churnsim` command.

fn main() -> std::process::ExitCode {
    churnsim::main(&churnsim::systems())
}
