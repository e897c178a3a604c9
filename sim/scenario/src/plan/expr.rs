//! `expr` conditions: Rhai, without a clock, I/O or randomness.

use churnsim_engine::{HostId, Power};
use indexmap::IndexSet;
use rhai::packages::{Package, StandardPackage};
use rhai::{AST, Dynamic, Engine, EvalAltResult, Scope};
use serde_json::json;

use super::Nodes;
use crate::{Driver, Errors, Node, Picks, RunError, System, limits};

/// The variable that maps every handle to its node's state.
const NODES: &str = "nodes";

struct Expr {
    text: String,
    ast: AST,
    /// Only what the text mentions is built for an evaluation.
    reads_all: bool,
    handles: Vec<String>,
    bound: Vec<(String, Nodes)>,
}

/// The compiled expressions of a plan.
#[derive(Default)]
pub(crate) struct Exprs {
    engine: Option<Engine>,
    exprs: Vec<Expr>,
}

/// Whether `word` stands in `text` as a whole identifier.
pub(super) fn mentions(text: &str, word: &str) -> bool {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|token| token == word)
}

impl Exprs {
    pub(super) fn compile(
        sources: Vec<(Node, Vec<(String, Nodes)>)>,
        known_handles: &IndexSet<String>,
        errors: &mut Errors,
    ) -> Self {
        if sources.is_empty() {
            return Self::default();
        }
        let engine = sandbox();
        let compile = |(node, bound): (Node, Vec<(String, Nodes)>)| {
            let text = node.key().to_owned();
            let handles: Vec<String> = known_handles.iter().filter(|handle| mentions(&text, handle)).cloned().collect();
            let mut scope = Scope::new();
            for name in handles.iter().chain(bound.iter().map(|(word, _)| word)).map(String::as_str).chain([NODES]) {
                scope.push(name, Dynamic::UNIT);
            }
            let ast = engine.compile_with_scope(&scope, &text).map_err(|error| {
                let help = "the variables are `nodes`, handles such as `s1`, and words bound with `as`";
                node.error(format!("invalid expr: {error}")).help(help)
            });
            Some(Expr { ast: errors.keep(ast)?, reads_all: mentions(&text, NODES), text, handles, bound })
        };
        let exprs = sources.into_iter().filter_map(compile).collect();
        Self { engine: Some(engine), exprs }
    }

    /// An expression that names a host which has not been added yet is false.
    pub fn holds<S: System>(&self, index: usize, driver: &impl Driver<S>, picks: &Picks) -> Result<bool, RunError> {
        let (Some(engine), expr) = (&self.engine, &self.exprs[index]) else { unreachable!("an expr has an engine") };
        let hosts = driver.hosts();
        let state = |host| rhai::serde::to_dynamic(describe_host(driver, host)).expect("JSON fits Rhai's types");
        let mut scope = Scope::new();
        for handle in &expr.handles {
            let Some(host) = hosts.find(handle) else { return Ok(false) };
            scope.push(handle, state(host));
        }
        for (word, nodes) in &expr.bound {
            scope.push(word, state(picks[*nodes][0]));
        }
        if expr.reads_all {
            let existing = hosts.ids().filter(|&host| driver.exists(host));
            scope.push(NODES, existing.map(|host| (hosts.handle(host).into(), state(host))).collect::<rhai::Map>());
        }
        engine.eval_ast_with_scope(&mut scope, &expr.ast).map_err(|error| {
            RunError::Limit(match *error {
                EvalAltResult::ErrorTooManyOperations(_) => {
                    format!("the expr `{}` passed the limit of {} operations", expr.text, limits::EXPR_OPERATIONS)
                }
                _ => format!("the expr `{}` failed: {error}", expr.text),
            })
        })
    }
}

/// A host's state: what every host has, and then what its system adds.
pub(crate) fn describe_host<S: System>(driver: &impl Driver<S>, host: HostId) -> serde_json::Value {
    let (hosts, record) = (driver.hosts(), &driver.hosts()[host]);
    let identity = if record.has_process() { record.started_as } else { record.identity };
    let mut state = json!({
        "handle": hosts.handle(host),
        "name": hosts.text(identity.name),
        "ip": identity.ip.to_string(),
        "id": identity.id.to_string(),
        "running": record.power == Power::Running,
        "paused": record.power == Power::Paused,
    });
    state.as_object_mut().expect("it is an object").extend(driver.describe(host));
    state
}

fn sandbox() -> Engine {
    let mut engine = Engine::new_raw();
    engine.register_global_module(StandardPackage::new().as_shared_module());
    let no_clock = || Err::<(), Box<EvalAltResult>>("an expr has no clock".into());
    engine.register_fn("sleep", move |_: rhai::INT| no_clock()).register_fn("sleep", move |_: rhai::FLOAT| no_clock());
    engine
        .disable_symbol("eval")
        .set_strict_variables(true)
        .set_fail_on_invalid_map_property(true)
        .set_optimization_level(rhai::OptimizationLevel::None)
        .set_max_operations(limits::EXPR_OPERATIONS)
        .set_max_call_levels(16)
        .set_max_expr_depths(64, 32)
        .set_max_string_size(1 << 24)
        .set_max_array_size(1 << 20)
        .set_max_map_size(1 << 20);
    engine
}
