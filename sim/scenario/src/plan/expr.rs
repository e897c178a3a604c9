//! `expr` conditions: Rhai, without a clock, I/O or randomness.

use std::collections::BTreeMap;
use std::sync::Arc;

use churnsim_engine::{HostId, Power};
use indexmap::IndexSet;
use rhai::packages::{Package, StandardPackage};
use rhai::{AST, Dynamic, Engine, EvalAltResult, ParseErrorType, Scope};
use serde_json::Value;

use super::Nodes;
use crate::{Driver, Errors, Node, Picks, RunError, System, Wanted, limits, mention};

/// The variable that maps every handle to its node's state.
const NODES: &str = "nodes";
/// The field that every state has, wanted or not.
const HANDLE: &str = "handle";

struct Expr {
    /// Its text for messages, unless that may hold a secret.
    shown: Option<String>,
    ast: AST,
    /// Only the nodes that the text mentions are built for an evaluation.
    reads_all: bool,
    handles: Vec<String>,
    /// The handles that it may look up in `nodes`.
    keys: Vec<String>,
    bound: Vec<(String, Nodes)>,
    /// Its words, unless it may print a state.
    fields: Option<Vec<String>>,
}

impl Expr {
    /// Whether the error is only that a host which it looks up does not exist at this time.
    fn misses_host(&self, error: &EvalAltResult) -> bool {
        matches!(error.unwrap_inner(), EvalAltResult::ErrorPropertyNotFound(name, _) if self.keys.contains(name))
    }
}

/// What each expression last read in one run, and what it came to. Most changes are to nothing that it reads.
#[derive(Default)]
pub(crate) struct Memo(BTreeMap<usize, (Vec<Value>, bool)>);

/// Some fields of a state. Any use but reading one of them or comparing is an error, after which the whole state is tried.
#[derive(Clone)]
struct Part(Arc<rhai::Map>);

fn whole(state: &Value) -> Dynamic {
    rhai::serde::to_dynamic(state).expect("JSON fits Rhai's types")
}

/// The compiled expressions of a plan.
#[derive(Default)]
pub(crate) struct Exprs {
    engine: Option<Engine>,
    exprs: Vec<Expr>,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// Whether `word` stands in `text` as a whole identifier.
pub(super) fn mentions(text: &str, word: &str) -> bool {
    words(text).any(|token| token == word)
}

/// Whether the text may print a whole state, which is the one misuse of a [`Part`] that is no error.
fn may_print(text: &str) -> bool {
    let prints = |word| ["append", "to_json", "to_string", "to_debug"].contains(&word);
    text.contains(['`', '+']) || words(text).any(prints)
}

/// Rhai's own messages quote the text, which may be anything that was pasted there.
fn syntax_fault(error: &ParseErrorType) -> String {
    match error {
        ParseErrorType::VariableUndefined(name) => format!("unknown variable {}", mention(name)),
        ParseErrorType::MissingToken(token, _) => format!("`{token}` is missing"),
        ParseErrorType::UnexpectedEOF => "it ends too soon".to_owned(),
        ParseErrorType::ExprTooDeep => "it is nested too deeply".to_owned(),
        _ => "a syntax error".to_owned(),
    }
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
                node.error(format!("invalid expr at {}: {}", error.position(), syntax_fault(error.err_type())))
                    .help(help)
            });
            let fields = (!may_print(&text)).then(|| words(&text).map(str::to_owned).collect());
            Some(Expr {
                ast: errors.keep(ast)?,
                reads_all: mentions(&text, NODES),
                keys: known_handles.iter().filter(|handle| text.contains(*handle)).cloned().collect(),
                shown: (!node.is_secret()).then_some(text),
                handles,
                bound,
                fields,
            })
        };
        let exprs = sources.into_iter().filter_map(compile).collect();
        Self { engine: Some(engine), exprs }
    }

    /// An expression that names a host which has not been added yet is false.
    pub fn holds<S: System>(
        &self,
        index: usize,
        driver: &impl Driver<S>,
        picks: &Picks,
        memo: &mut Memo,
    ) -> Result<bool, RunError> {
        let expr = &self.exprs[index];
        let hosts = driver.hosts();
        let named: Option<Vec<HostId>> = expr.handles.iter().map(|handle| hosts.find(handle)).collect();
        let Some(mut read) = named else { return Ok(false) };
        read.extend(expr.bound.iter().map(|(_, nodes)| picks[*nodes][0]));
        read.extend(hosts.ids().filter(|&host| expr.reads_all && driver.exists(host)));
        let describe = |wanted| read.iter().map(|&host| describe_host(driver, host, wanted)).collect::<Vec<_>>();
        let on_whole_states = || self.evaluate(expr, &describe(Wanted::All), whole);
        let Some(fields) = &expr.fields else { return on_whole_states() };
        let states = describe(Wanted::Only(fields));
        if let Some((_, holds)) = memo.0.get(&index).filter(|(known, _)| *known == states) {
            return Ok(*holds);
        }
        let part = |state: &Value| Dynamic::from(Part(Arc::new(whole(state).cast())));
        let Ok(holds) = self.evaluate(expr, &states, part) else { return on_whole_states() };
        memo.0.insert(index, (states, holds));
        Ok(holds)
    }

    /// `states` are those of its handles, then of its bound words, and then of all nodes.
    fn evaluate(&self, expr: &Expr, states: &[Value], dynamic: fn(&Value) -> Dynamic) -> Result<bool, RunError> {
        let engine = self.engine.as_ref().expect("an expr has an engine");
        let mut scope = Scope::new();
        let mut states = states.iter();
        for (name, state) in expr.handles.iter().chain(expr.bound.iter().map(|(word, _)| word)).zip(&mut states) {
            scope.push(name, dynamic(state));
        }
        let handle = |state: &Value| state[HANDLE].as_str().unwrap_or_default().into();
        scope.push(NODES, states.map(|state| (handle(state), dynamic(state))).collect::<rhai::Map>());
        let outcome = engine.eval_ast_with_scope(&mut scope, &expr.ast);
        outcome.or_else(|error| if expr.misses_host(&error) { Ok(false) } else { Err(error) }).map_err(|error| {
            RunError::Limit(match (&expr.shown, *error) {
                (None, _) => "an expr failed, and is not shown as it may hold a secret".to_owned(),
                (Some(text), EvalAltResult::ErrorTooManyOperations(_)) => {
                    format!("the expr `{text}` passed the limit of {} operations", limits::EXPR_OPERATIONS)
                }
                (Some(text), error) => format!("the expr `{text}` failed: {error}"),
            })
        })
    }
}

/// A host's state: what every host has, and then what its system adds.
pub(crate) fn describe_host<S: System>(driver: &impl Driver<S>, host: HostId, wanted: Wanted) -> Value {
    let hosts = driver.hosts();
    let record = &driver.hosts()[host];
    let identity = if record.has_process() { record.started_as } else { record.identity };
    let common = wanted.build(&[
        ("name", &|| hosts.text(identity.name).into()),
        ("ip", &|| identity.ip.to_string().into()),
        ("id", &|| identity.id.to_string().into()),
        ("running", &|| (record.power == Power::Running).into()),
        ("paused", &|| (record.power == Power::Paused).into()),
    ]);
    let handle = (HANDLE.to_owned(), hosts.handle(host).into());
    std::iter::once(handle).chain(common).chain(driver.describe(host, wanted)).collect()
}

fn sandbox() -> Engine {
    let mut engine = Engine::new_raw();
    engine.register_global_module(StandardPackage::new().as_shared_module());
    let field = |part: &mut Part, name: &str| part.0.get(name).cloned().ok_or_else(|| Box::<EvalAltResult>::from(name));
    engine.register_type_with_name::<Part>("map").register_indexer_get(field);
    engine.register_fn("==", |one: &mut Part, other: Part| one.0[HANDLE].to_string() == other.0[HANDLE].to_string());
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
