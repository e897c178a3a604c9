//! `churnsim fix`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;

use churnsim_scenario::{Error, Options, Source, Systems, Variant};
use churnsim_search::{Bench, Mending, Sheet, mend};
use indicatif::{ProgressBar, ProgressStyle};

use super::files::{refuse_to_overwrite, write_new};
use super::{Outcome, Status, ignore_closed_pipe, real_time, wanted_threads};
use crate::report::{findings, proposals};

#[derive(clap::Args)]
pub struct Args {
    /// The scenario
    file: PathBuf,
    /// The variant. The file itself is `base`
    #[arg(long, value_name = "NAME", default_value = Variant::BASE)]
    variant: String,
    /// Write the scenario with the best proposal to a new file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Begin no more runs after this much real time
    #[arg(long, value_name = "T", value_parser = real_time, default_value = "2m")]
    budget: std::time::Duration,
    /// How many runs go on at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

pub fn fix(systems: &Systems, args: &Args, out: &mut impl Write) -> Outcome {
    let sheet = Sheet::read(systems, Source::read(&args.file)?)?;
    let variant = sheet.scenario().variant(&args.variant)?;
    args.out.iter().try_for_each(|path| refuse_to_overwrite(path))?;
    ignore_closed_pipe(findings::heading(out, sheet.scenario(), variant, &[]).and_then(|()| out.flush()))?;

    let bench = Bench { systems, options: Options::default(), threads: wanted_threads(args.jobs).min(256) };
    let style = ProgressStyle::with_template("{bar:30} {elapsed} of at most {msg}").expect("the template is valid");
    let seconds = args.budget.as_secs();
    let bar = ProgressBar::new(seconds).with_style(style).with_message(format!("{seconds}s"));
    let progress = || {
        bar.set_position(bar.elapsed().as_secs());
        if bar.elapsed() < args.budget { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let mending = mend(&bench, variant, &progress);
    bar.finish_and_clear();

    let mending = mending?;
    let edited = match &mending {
        Mending::Searched { proposals, .. } => {
            proposals.iter().map(|it| sheet.with_steps(systems, variant, &it.steps)).collect()
        }
        Mending::Needless(_) | Mending::Undecided(_) => Vec::new(),
    };
    ignore_closed_pipe(proposals::mending(out, &sheet, &mending, &edited, bar.elapsed()))?;
    let best =
        if matches!(mending, Mending::Needless(_)) { Some(Some(&sheet)) } else { edited.first().map(Option::as_ref) };
    if let Some((path, best)) = args.out.as_ref().zip(best) {
        let cannot_edit =
            || Error::new("the file's anchors leave no way to write the change into it").help("make it by hand");
        let best = best.ok_or_else(cannot_edit)?;
        write_new(path, |folder| {
            best.text_for(folder).ok_or_else(|| std::io::Error::other("a path in it cannot be rewritten"))
        })?;
        ignore_closed_pipe(writeln!(out, "Wrote {}", path.display()))?;
    }
    Ok(if best.is_some() { Status::Met } else { Status::Unmet })
}
