//! `churnsim merge`.

use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use churnsim_scenario::Error;

use super::run::conclude;
use super::{Outcome, ignore_closed_pipe};
use crate::report::{Key, Report, StoredTables, Summary, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The report directory of each shard, in any order
    #[arg(value_name = "DIR", required = true)]
    shards: Vec<PathBuf>,
    /// Where the joined reports go
    #[arg(long, value_name = "DIR", default_value = "reports/latest")]
    out: PathBuf,
    /// Print summary.json
    #[arg(long)]
    json: bool,
}

/// One shard's report.
struct Part<'a> {
    directory: &'a Path,
    summary: Summary,
}

pub fn merge(args: &Args, out: &mut impl Write) -> Outcome {
    let parts = args.shards.iter().map(|directory| Ok(Part { directory, summary: Summary::read(directory)? }));
    let parts = parts.collect::<Outcome<Vec<Part>>>()?;
    parts.iter().try_for_each(|part| check_part(part, &parts[0], &args.out))?;
    check_each_shard_once(&parts)?;

    let whole = parts[0].summary.whole_sweep();
    let seeds: Vec<Vec<Range<u64>>> = parts.iter().map(|part| part.summary.shard.seeds(&whole.cases)).collect();
    let mut tables = parts
        .iter()
        .map(|part| StoredTables::open(part.directory, part.summary.rows))
        .collect::<Result<Vec<_>, _>>()?;
    let mut report = Report::create(&args.out, whole)?;
    for case in 0..report.sweep.cases.len() {
        parts.iter().for_each(|part| part.summary.results[case].add_to(&mut report.sweep.cases[case]));
        let mut order: Vec<_> = seeds.iter().map(|seeds| seeds[case].clone()).enumerate().collect();
        order.sort_by_key(|(_, seeds)| seeds.start);
        for (part, seeds) in order {
            for seed in seeds {
                let rows = tables[part].take(&Key::new(&report.sweep.cases[case], seed))?;
                let mut run = rows.to_run();
                run.stuck = parts[part].summary.results[case].stuck_on(seed).or(run.stuck);
                report.add_rows(case, &run, &rows)?;
            }
        }
    }
    tables.into_iter().try_for_each(StoredTables::finish)?;
    if !args.json {
        let sweep = &report.sweep;
        ignore_closed_pipe(sweep.scenarios().try_for_each(|cases| terminal::scenario(out, sweep, cases)))?;
    }
    conclude(report, None, args.json, None, &args.out, out)
}

fn check_part(part: &Part, first: &Part, out: &Path) -> Result<(), Error> {
    let directory = part.directory.display();
    if out.canonicalize().is_ok_and(|out| part.directory.canonicalize().is_ok_and(|own| own == out)) {
        return Err(Error::new(format!("--out would replace the shard in {directory}")).help("choose another --out"));
    }
    if part.summary.stopped_early {
        let error = Error::new(format!("the sweep in {directory} stopped early"));
        return Err(error.help("run that shard again without --fail-fast"));
    }
    match difference(&first.summary, &part.summary) {
        None => Ok(()),
        Some(what) => Err(Error::new(format!("{} and {directory} differ in {what}", first.directory.display()))
            .help("all shards must run the same command on the same files, but for --shard, --jobs and --out")),
    }
}

fn difference(first: &Summary, second: &Summary) -> Option<String> {
    let pairs = || first.results.iter().zip(&second.results);
    if first.churnsim_version != second.churnsim_version {
        return Some(format!("the version of churnsim: {} and {}", first.churnsim_version, second.churnsim_version));
    }
    if first.shard.count() != second.shard.count() {
        return Some(format!("the number of shards: {} and {}", first.shard.count(), second.shard.count()));
    }
    if first.replay.options != second.replay.options {
        return Some("--set, --no-skip or --max-events".to_owned());
    }
    if first.results.len() != second.results.len()
        || pairs().any(|(one, other)| (&one.scenario, &one.variant) != (&other.scenario, &other.variant))
    {
        return Some("their scenarios or variants".to_owned());
    }
    pairs().find_map(|(one, other)| match &one.scenario {
        path if one.fingerprint != other.fingerprint => Some(format!("the content of {path}, or a file that it names")),
        path if one.seed_range != other.seed_range => {
            Some(format!("the seeds of {path}: {:?} and {:?}", one.seed_range, other.seed_range))
        }
        _ => None,
    })
}

fn check_each_shard_once(parts: &[Part]) -> Result<(), Error> {
    for shard in parts[0].summary.shard.all() {
        let mut holders = parts.iter().filter(|part| part.summary.shard == shard).map(|part| part.directory.display());
        match (holders.next(), holders.next()) {
            (Some(_), None) => {}
            (None, _) => return Err(Error::new(format!("shard {shard} is missing"))),
            (Some(one), Some(other)) => {
                return Err(Error::new(format!("shard {shard} is given twice: in {one} and in {other}")));
            }
        }
    }
    Ok(())
}
