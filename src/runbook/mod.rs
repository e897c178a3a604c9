//! A procedure as Markdown, with the real commands of each step.

mod hosts;
mod script;

use std::fmt::Write;
use std::ops::ControlFlow;

use churnsim_scenario::{
    Error, Job, Node, Options, Outcome, Scenario, Source, Systems, Tally, Variant, one_line, sweep,
};
use churnsim_search::{step_at, verb};

use self::hosts::Hosts;
use self::script::Script;
use crate::report::cost::{self, Seeds};

/// On so many seeds it is seen which selectors always pick the same hosts.
const COMPARED_RUNS: usize = 12;
const MOST_STEPS: usize = 1_000;

pub struct Runbook {
    pub text: String,
    /// Whether the procedure passed on every seed.
    pub is_safe: bool,
}

/// Users' text, with nothing in it that Markdown would act on.
fn plain(text: &str) -> String {
    let text = one_line(text);
    let is_in_word =
        |at: usize| text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric);
    let is_markup = |at, letter| "\\`*[]<>#|&~".contains(letter) || letter == '_' && !is_in_word(at);
    text.char_indices()
        .flat_map(|(at, letter)| is_markup(at, letter).then_some('\\').into_iter().chain([letter]))
        .collect()
}

/// A block whose fence is longer than any in it.
fn shell(lines: &str) -> String {
    let longest = lines.split(|letter| letter != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}sh\n{}\n{fence}\n\n", lines.trim_end())
}

impl Runbook {
    pub fn of(systems: &Systems, scenario: &Scenario, variant: &Variant, threads: usize) -> Result<Self, Error> {
        let mut tally = Tally::default();
        let mut seeds = Vec::new();
        _ = sweep::<()>(&[Job { variant, seeds: variant.seeds.clone() }], threads, &Options::default(), |_, run| {
            tally.add(&run);
            let has_finished = matches!(run.outcome(), Outcome::Pass | Outcome::Violated) && run.stuck.is_none();
            seeds.extend((has_finished && seeds.len() < COMPARED_RUNS).then_some(run.seed));
            ControlFlow::Continue(())
        });
        let options = Options { waypoints: true, ..Options::default() };
        let runs = Vec::from_iter(seeds.into_iter().map(|seed| variant.run(seed, &options).waypoints));
        match runs.first().map(Vec::len) {
            None => return Err(Error::new("the procedure reaches its end on no seed").help("`churnsim run` says why")),
            Some(steps) if steps > MOST_STEPS => {
                return Err(Error::new(format!("more than the limit of {MOST_STEPS} steps in a runbook")));
            }
            Some(_) => {}
        }
        let guide = variant.guide();
        let mut commands = Source::new("", "{}").document()?;
        for text in &guide.commands {
            commands.merge(&Source::new("the system's commands", *text).document()?);
        }
        let mut script = Script { commands: &commands, words: &guide.words, hosts: Hosts::new(variant, &guide, &runs) };
        let steps = steps(systems, variant, &mut script);
        let mut text = format!("# {}\n\n", plain(&scenario.name));
        text.extend(scenario.description.iter().map(|description| plain(description) + "\n\n"));
        text += &evidence(variant, &tally);
        text += "## Before you begin\n\nUse one Bash shell for all the steps. Check these definitions against your set-up, and paste them in.\n\n";
        text += &shell(&script.functions());
        if let Some(unknowns) = script.hosts.unknowns() {
            text += "The scenario does not give these. Set each variable, and this checks that you have.\n\n";
            text += &shell(&unknowns);
        }
        text += "## Steps\n\nIf a command or a check fails, stop.\n\n";
        Ok(Self { text: text + steps.as_str(), is_safe: tally.passed == tally.seeds })
    }
}

fn evidence(variant: &Variant, tally: &Tally) -> String {
    let mut lines = vec![format!(
        "Simulated by churnsim {} on {}: {}.",
        env!("CARGO_PKG_VERSION"),
        variant.summary(),
        variant.evidence().unwrap_or_else(|| "its own model".to_owned())
    )];
    let aftermath = if variant.has_aftermath() { "with" } else { "without" };
    lines.push(format!("It passed on {} of {} seeds, {aftermath} the aftermath.", tally.passed, tally.seeds));
    let on = |seeds| format!(" on {seeds} of {} seeds", tally.seeds);
    lines.extend(
        tally.violations.iter().map(|(name, it)| format!("Harm: {}.", variant.harms().title(name, &on(it.seeds)))),
    );
    lines.extend(
        tally.first_stuck.iter().map(|(_, it)| format!("It gets stuck{}, first in {}.", on(tally.stuck), it.step)),
    );
    lines.push(format!("Expected impact: {}.", cost::of_sweep(&tally.impact, Seeds::Unnamed)));
    lines.extend(variant.assumes.iter().map(|text| format!("It assumes: {text}")));
    lines.extend(variant.ignored().iter().map(|name| format!("It ignores the settings of {name}.")));
    lines.extend(variant.notes().iter().map(|text| format!("Note: {text}")));
    let warning = if tally.passed == tally.seeds {
        ""
    } else {
        "**This procedure does not pass.** `churnsim fix` looks for one that does.\n\n"
    };
    format!(
        "{warning}## What it was tested on\n\n{}\n",
        String::from_iter(lines.iter().map(|line| format!("- {}\n", plain(line))))
    )
}

/// The steps in the order in which the first run began them, so loops are written out.
fn steps(systems: &Systems, variant: &Variant, script: &mut Script) -> String {
    let sections = systems.reference();
    let doc = |verb: &str| {
        let own = sections.iter().filter(|it| {
            it.system.is_none_or(|key| variant.tree.get(key).is_some() || !systems.keys().any(|it| it == key))
        });
        own.flat_map(|section| &section.definitions).find(|word| word.name == verb).map(|word| word.doc.clone())
    };
    let mut text = String::new();
    let mut count = 0;
    for index in 0..script.hosts.steps() {
        let Some(step) = script.hosts.go_to(index).and_then(|number| step_at(&variant.tree, number)) else { continue };
        let name = verb(step);
        match name {
            "repeat" => continue,
            "for_each" => text.extend(step.get(name).map(turns)),
            "parallel" => {
                text += "The next steps were tested side by side, so give each branch a shell of its own.\n\n"
            }
            "one_of" => text += "The test draws one of several branches here. This is one of them.\n\n",
            _ => {
                count += 1;
                let lines = script.step(step);
                _ = write!(text, "### {count}. {}\n\n", plain(&title(step, &script.hosts)));
                let questions = script.hosts.take_questions();
                text += &match lines {
                    Some(lines) => shell(&[questions, lines].concat().join("\n")),
                    None => format!("No command stands for this step. {}.\n\n", plain(&doc(name).unwrap_or_default())),
                };
            }
        }
    }
    text.trim_end().to_owned() + "\n"
}

fn turns(args: &Node) -> String {
    let order = match args.get("order").map(Node::key) {
        Some("leader_last") => " Take the followers first, and **the leader last**.",
        _ => "",
    };
    let batch = args
        .get("batch")
        .map(|batch| format!(" They were tested {batch} at a time, side by side."))
        .unwrap_or_default();
    let nodes = plain(&args.get("node").map(Node::to_string).unwrap_or_default());
    format!("The next steps repeat for each of {nodes}, with another node in each turn.{order}{batch}\n\n")
}

fn title(step: &Node, hosts: &Hosts) -> String {
    let written = step.get(verb(step)).map_or_else(|| verb(step).to_owned(), |args| format!("{}: {args}", verb(step)));
    let title = step.get("name").map_or(written, |name| name.key().to_owned());
    hosts.subjects_in_words().map_or_else(|| title.clone(), |subjects| format!("{title} ({subjects})"))
}
