//! `churnsim diagnose`.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use churnsim_scenario::{Error, Systems};

use super::{Outcome, Status, files, ignore_closed_pipe, print, wanted_threads};
use crate::diagnose::{Evidence, Index};
use crate::report::diagnoses;

#[derive(clap::Args)]
pub struct Args {
    /// Log files, `-` for standard input, or the text of an error
    #[arg(required_unless_present = "print_index", value_name = "FILE|TEXT")]
    inputs: Vec<String>,
    /// Take the known failures from the scenarios under this directory, and not from the built-in library
    #[arg(long, value_name = "DIR")]
    library: Option<PathBuf>,
    /// Print the index as JSON
    #[arg(long, hide = true)]
    print_index: bool,
}

pub fn diagnose(systems: &Systems, args: &Args, out: &mut impl Write) -> Outcome {
    let index = match &args.library {
        Some(folder) => {
            Index::of(systems, &files::load(systems, std::slice::from_ref(folder), &[])?, wanted_threads(None))
        }
        None => Index::built_in(),
    };
    if args.print_index {
        return print(index.to_json().as_bytes(), out);
    }
    let mut evidence = Evidence::new(&index);
    let is_file = |input: &String| input == "-" || Path::new(input).exists();
    let looks_like_path = |input: &&String| {
        !input.contains(' ') && (input.contains('/') || input.ends_with(".log") || input.ends_with(".txt"))
    };
    if args.inputs.iter().any(is_file) || args.inputs.iter().all(|input| looks_like_path(&input)) {
        for input in &args.inputs {
            read(input, &mut evidence).map_err(|error| Error::new(format!("cannot read {input}: {error}")))?;
        }
    } else {
        args.inputs.join(" ").lines().for_each(|line| evidence.add(line));
    }
    let matches = evidence.matches();
    ignore_closed_pipe(diagnoses::list(out, &matches, evidence.lines()))?;
    Ok(if matches.is_empty() { Status::Unmet } else { Status::Met })
}

/// A log may be of any length, and may have lines that are no text.
fn read(input: &str, evidence: &mut Evidence) -> std::io::Result<()> {
    let bytes: Box<dyn std::io::Read> =
        if input == "-" { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(input)?) };
    let text = BufReader::new(encoding_rs_io::DecodeReaderBytes::new(bytes));
    text.split(b'\n').try_for_each(|line| line.map(|line| evidence.add(&String::from_utf8_lossy(&line))))
}
