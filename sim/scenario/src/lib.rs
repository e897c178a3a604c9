//! Scenario files, and what it takes to run and judge them on any [`System`].
//!
//! [`Systems::load`] turns a file into a [`Scenario`]. Each of its [`Variant`]s runs one seed with [`Variant::run`],
//! or many with [`sweep`]. A [`Tally`] of the runs says whether the file's expectation is met.

mod caveat;
mod driver;
mod guide;
mod harm;
mod host_action;
mod impact;
mod input;
pub mod keys;
mod overlay;
mod pace;
mod plan;
mod platform;
mod pool;
mod reference;
mod repertoire;
mod run;
mod scenario;
mod settings;
mod sweep;
mod system;
mod systems;
mod tally;
mod text;
mod vocabulary;
mod wanted;
mod world;

pub use caveat::Caveat;
pub use driver::{Done, Driver, Failure, Wake};
pub use guide::{Detail, Given, Guide};
pub use harm::{Harm, Harms, Severity};
pub use host_action::{HostAction, NewAddress};
pub use impact::{Figure, Impact, ImpactTally, Service, Spread};
pub use input::{
    Error, Errors, Fields, Node, Result, Setting, Source, Span, Value, mention, parse_seeds, parse_time, quoted,
    suggest,
};
pub use plan::{Drawn, Expect, Nodes, Plan, Reach, Reader, Requirement};
pub use platform::{
    Deployment, Layout, News, Platform, PlatformCondition, PlatformKind, PlatformVerb, Presence, Script, Supervisor,
};
pub use pool::in_order;
pub use reference::{Definition, Section, Topic};
pub use repertoire::{Repertoire, Size, Target};
pub use run::{
    Breach, Cue, Draw, Entry, FieldValue, Film, Findings, Happening, History, HostRecord, Lane, Measure, Moment,
    Options, Outcome, Picks, Run, RunError, Sort, State, Stuck, Subject, Violation, Waypoint, try_all,
};
pub use scenario::{Scenario, Variant};
pub use settings::{SettingGroup, Settings, Support};
pub use sweep::{Job, sweep};
pub use system::{Block, Change, Group, Input, Invariant, Membership, Monitoring, Presentation, System, Window};
pub use systems::Systems;
pub use tally::{Shortfall, Tally, ViolationTally};
pub use text::one_line;
pub use vocabulary::{Args, Field, Kind, Shape, Word};
pub use wanted::Wanted;
pub use world::World;

/// The bounds on a scenario and on one run.
pub mod limits {
    use churnsim_engine::Duration;

    /// The size of an input file.
    pub const FILE_BYTES: u64 = 1 << 20;
    /// The nodes of a YAML file, with aliases expanded.
    pub const YAML_NODES: usize = 100_000;
    /// The nesting of a YAML file.
    pub const YAML_DEPTH: usize = 64;
    /// The hosts of a run.
    pub const HOSTS: usize = 10_000;
    /// The simulated time of a run.
    pub const RUN_TIME: Duration = Duration::days(365);
    /// The steps that a run executes.
    pub const STEPS: u64 = 100_000;
    /// The events of a run by default, before the allowance for its hosts.
    pub const EVENTS: u64 = 200_000_000;
    /// The further events allowed for each host.
    pub const EVENTS_PER_HOST: u64 = 1_000_000;
    /// The operations of one evaluation of an `expr`.
    pub const EXPR_OPERATIONS: u64 = 10_000;
}
