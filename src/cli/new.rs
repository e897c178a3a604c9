//! `churnsim new`.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use churnsim_scenario::{Error, Systems};

use super::{Outcome, Status, ignore_closed_pipe, program};

#[derive(clap::Args)]
pub struct Args {
    /// The system, such as `consul`
    system: String,
    /// The file to create, or `-` for standard output [default: scenarios/SYSTEM.yaml]
    file: Option<PathBuf>,
}

pub fn new(systems: &Systems, args: &Args, out: &mut impl Write) -> Outcome {
    let starters =
        || systems.blocks().chain(systems.platforms()).filter_map(|(key, block)| Some((key, block.starter?)));
    let Some((system, text)) = starters().find(|(system, _)| system.eq_ignore_ascii_case(&args.system)) else {
        let error = Error::new(format!("there is no starter for `{}`", args.system));
        return Err(error.suggesting(&args.system, starters().map(|(system, _)| system)).into());
    };
    let path = args.file.clone().unwrap_or_else(|| format!("scenarios/{system}.yaml").into());
    if path == Path::new("-") {
        ignore_closed_pipe(out.write_all(text.as_bytes()))?;
        return Ok(Status::Met);
    }
    let shown = path.to_string_lossy();
    let created = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| File::create_new(&path));
    created.and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists if path.exists() => Error::new(format!("{shown} exists")).help("name another file"),
        _ => Error::new(format!("cannot write {shown}: {error}")),
    })?;
    let quoted = shlex::try_quote(&shown).unwrap_or_default();
    ignore_closed_pipe(writeln!(out, "Wrote {shown}. Run it with: {} run {quoted}", program()))?;
    Ok(Status::Met)
}
