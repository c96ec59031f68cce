//! One QuickJS runtime, kept within its limits.

use std::cell::Cell;
use std::fmt::Display;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use cpu_time::ThreadTime;
use rquickjs::context::EvalOptions;
use rquickjs::function::IntoArgs;
use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{
    Coerced, Context, Ctx, Error, Exception, FromJs, Function, Module, Object, Persistent, Runtime,
    Value,
};
use thinwire_rollback::Fault;

use crate::console::{Console, Moment};
use crate::diagnostics::Tracer;

/// A thrown message is cut to this length before it reaches players and the log.
const MAX_MESSAGE_CHARS: usize = 400;

/// A `console` that does nothing. Debug output left in a game must not stop it, or fill the
/// server's log thirty times a second.
const SILENT_CONSOLE: &str = "globalThis.console = new Proxy({}, { get: () => () => {} });";

/// What a thread's stack needs beside the JavaScript stack, for the Rust frames around it.
const STACK_MARGIN_BYTES: usize = 3 << 20;

/// What one room's game may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The CPU time for one call, such as a frame. Keep it under the three seconds after which a
    /// room gives up on a call, so that an endless loop is reported with its line.
    pub time: Duration,
    /// The size of the JavaScript heap. QuickJS collects cycles each time the heap has grown by
    /// half, so a game can count on two thirds of this.
    pub memory_bytes: usize,
    /// The size of the JavaScript stack. The thread's own stack must be well above it.
    pub stack_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        // Half of the 2 MiB that Rust gives a thread.
        Self { time: Duration::from_secs(1), memory_bytes: 64 << 20, stack_bytes: 1 << 20 }
    }
}

impl Limits {
    /// Whether this fault came from exceeding the time limit.
    pub fn is_timeout(fault: &Fault) -> bool {
        fault.message.starts_with(TIMED_OUT)
    }

    /// Whether this fault came from exceeding the memory limit.
    pub fn is_out_of_memory(fault: &Fault) -> bool {
        fault.message.starts_with(OUT_OF_MEMORY)
    }
}

const TIMED_OUT: &str = "the game ran for over";
const OUT_OF_MEMORY: &str = "the game ran out of its";

/// A file of the operator's JavaScript.
#[derive(Debug)]
pub(crate) struct ScriptFile {
    /// The file name that faults report.
    pub(crate) file: String,
    pub(crate) text: String,
    pub(crate) limits: Limits,
    pub(crate) tracer: Option<Tracer>,
}

impl ScriptFile {
    pub(crate) fn new(file: &str, text: &str, limits: Limits) -> Self {
        Self { file: file.into(), text: text.into(), limits, tracer: None }
    }

    /// A fault in this file, without a line number.
    pub(crate) fn fault(&self, message: impl Display) -> Fault {
        Fault { file: Some(self.file.clone()), ..Fault::new(message) }
    }
}

/// A JavaScript object kept between calls. It must be dropped before its engine.
pub(crate) type ObjectHandle = Persistent<Object<'static>>;

pub(crate) struct Engine {
    context: Context,
    source: Arc<ScriptFile>,
    stopwatch: Rc<Stopwatch>,
    console: Option<Rc<Console>>,
    /// After a fault the heap may be half updated, so no more code runs on it.
    fault: Option<Fault>,
}

impl Engine {
    pub(crate) fn new(source: Arc<ScriptFile>) -> Result<Self, Fault> {
        let limits = source.limits;
        let runtime = Runtime::new().map_err(Fault::new)?;
        let context = Context::full(&runtime).map_err(Fault::new)?;
        let stopwatch = Rc::new(Stopwatch::new(limits.time));
        let watched = stopwatch.clone();
        runtime.set_interrupt_handler(Some(Box::new(move || watched.check())));
        runtime.set_memory_limit(limits.memory_bytes);
        runtime.set_max_stack_size(limits.stack_bytes);
        runtime.set_loader(BuiltinModules, BuiltinModules);
        let print = source.tracer.as_ref().and_then(|tracer| tracer.diagnostics.console.clone());
        let console = print.map(|print| Rc::new(Console::new(print)));
        let mut engine = Self { context, source, stopwatch, console: console.clone(), fault: None };
        engine.run(|ctx| match console {
            Some(console) => {
                console.install(run_module(ctx, "console", include_str!("../js/console.js"))?)
            }
            None => ctx.eval::<(), _>(SILENT_CONSOLE),
        })?;
        Ok(engine)
    }

    /// Tells the console what the next calls are for.
    pub(crate) fn enter(&self, moment: Moment) {
        if let Some(console) = &self.console {
            console.enter(moment);
        }
    }

    /// Runs some JavaScript within the limits.
    pub(crate) fn run<T>(
        &mut self,
        work: impl FnOnce(&Ctx<'_>) -> rquickjs::Result<T>,
    ) -> Result<T, Fault> {
        if let Some(fault) = &self.fault {
            return Err(fault.clone());
        }
        self.stopwatch.restart();
        let result =
            self.context.with(|ctx| work(&ctx).map_err(|error| self.to_fault(&ctx, error)));
        result.inspect_err(|fault| self.fault = Some(fault.clone()))
    }

    /// Calls a function that `object` holds.
    pub(crate) fn call<A, T>(
        &mut self,
        object: &ObjectHandle,
        name: &str,
        args: A,
    ) -> Result<T, Fault>
    where
        A: for<'js> IntoArgs<'js>,
        T: for<'js> FromJs<'js>,
    {
        self.run(|ctx| object.clone().restore(ctx)?.get::<_, Function>(name)?.call(args))
    }

    /// Runs some JavaScript that returns errors, and describes each as if it had been thrown.
    pub(crate) fn faults_from(
        &mut self,
        work: impl for<'js> FnOnce(&Ctx<'js>) -> rquickjs::Result<Vec<Value<'js>>>,
    ) -> Result<Vec<Fault>, Fault> {
        let errors: Vec<_> = self
            .run(|ctx| Ok(work(ctx)?.into_iter().map(|it| Persistent::save(ctx, it)).collect()))?;
        let describe = |error: Persistent<Value<'static>>| {
            self.context.with(|ctx| {
                let thrown = error.restore(&ctx).map_or_else(|error| error, |it| ctx.throw(it));
                self.to_fault(&ctx, thrown)
            })
        };
        Ok(errors.into_iter().map(describe).collect())
    }

    pub(crate) fn runtime(&self) -> Runtime {
        self.context.runtime().clone()
    }

    fn to_fault(&self, ctx: &Ctx<'_>, error: Error) -> Fault {
        let ScriptFile { file, limits, .. } = &*self.source;
        let timed_out = self.stopwatch.expired();
        let thrown = error.is_exception().then(|| ctx.catch());
        let stack = thrown.as_ref().and_then(Value::as_exception).and_then(Exception::stack);
        let text = thrown.map_or_else(|| Ok(error.to_string()), |thrown| to_text(ctx, thrown));
        let no_memory = format!("{OUT_OF_MEMORY} {} MiB of memory", limits.memory_bytes >> 20);
        let message = match text.as_deref() {
            _ if timed_out => format!("{TIMED_OUT} {:?} in one call", limits.time),
            // QuickJS has no type or code for this error. Its text only selects our wording.
            Ok("InternalError: out of memory") => no_memory,
            // QuickJS throws null when it has no memory left even for the error.
            Ok("null") => format!("{no_memory}, or threw null"),
            Ok(text) => text.chars().take(MAX_MESSAGE_CHARS).collect(),
            Err(_) => format!("{no_memory}, or threw something that is not an error"),
        };
        let line = stack.as_ref().and_then(|stack| innermost_line(stack, file));
        let fault = Fault { line, ..self.source.fault(message) };
        match (&self.source.tracer, stack) {
            (Some(tracer), Some(stack)) => tracer.trace(fault, &stack, file, &self.source.text),
            _ => fault,
        }
    }
}

/// Runs `work` on a thread whose stack fits these limits, and waits for it. The caller's own stack
/// may not: Windows gives a program's main thread 1 MiB in all.
pub(crate) fn on_large_stack<T: Send>(
    limits: Limits,
    work: impl FnOnce() -> Result<T, Fault> + Send,
) -> Result<T, Fault> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .name("load".into())
            .stack_size(limits.stack_bytes.saturating_add(STACK_MARGIN_BYTES))
            .spawn_scoped(scope, work)
            .map_err(|error| Fault::new(format!("no thread for the game: {error}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Runs a classic script, in sloppy mode unless it has a "use strict" directive.
pub(crate) fn run_script(ctx: &Ctx<'_>, source: &ScriptFile) -> rquickjs::Result<()> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(source.file.clone());
    ctx.eval_with_options(source.text.as_str(), options)
}

/// Runs a module, and returns its exports.
pub(crate) fn run_module<'js>(
    ctx: &Ctx<'js>,
    name: &str,
    text: &str,
) -> rquickjs::Result<Object<'js>> {
    let (module, done) = Module::declare(ctx.clone(), name, text)?.eval()?;
    done.finish::<()>().map_err(|error| match error {
        Error::WouldBlock => Exception::throw_message(ctx, "a top-level `await` never finishes"),
        error => error,
    })?;
    module.namespace()
}

fn to_text<'js>(ctx: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<String> {
    Coerced::<rquickjs::String>::from_js(ctx, value)?.0.to_string_lossy()
}

/// Finds the first `file:line:column` in a stack trace.
fn innermost_line(stack: &str, file: &str) -> Option<u32> {
    stack.lines().find_map(|frame| {
        let mut location = frame.trim_end_matches(')').rsplitn(3, ':').skip(1);
        let (line, before) = (location.next()?, location.next()?);
        before.strip_suffix(file)?.ends_with(['(', ' ']).then(|| line.parse().ok())?
    })
}

/// Times one call in the CPU time of its thread, so that a busy or paused machine adds nothing.
struct Stopwatch {
    limit: Duration,
    /// Set by the call's first check. Most calls end before it, and so never read the clock.
    started: Cell<Option<ThreadTime>>,
    expired: Cell<bool>,
}

impl Stopwatch {
    fn new(limit: Duration) -> Self {
        Self { limit, started: Cell::default(), expired: Cell::default() }
    }

    fn restart(&self) {
        self.started.take();
        self.expired.take();
    }

    /// Returns whether the limit is reached.
    fn check(&self) -> bool {
        match self.started.get() {
            Some(started) => self.expired.set(started.elapsed() >= self.limit),
            None => self.started.set(Some(ThreadTime::now())),
        }
        self.expired()
    }

    fn expired(&self) -> bool {
        self.expired.get()
    }
}

/// Finds the modules under [`BUILTIN_PREFIX`], and refuses every other import.
struct BuiltinModules;

/// The prefix that distinguishes the names of built-in modules from the operator's files.
pub(crate) const BUILTIN_PREFIX: &str = "thinwire:";

impl Resolver for BuiltinModules {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        importer: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<String> {
        if name.starts_with(BUILTIN_PREFIX) {
            return Ok(name.to_owned());
        }
        if importer.starts_with(BUILTIN_PREFIX) {
            // No two built-in modules have the same file name, so folders do not matter.
            return Ok(format!("{BUILTIN_PREFIX}{}", name.rsplit('/').next().unwrap_or(name)));
        }
        let advice = "a game's rules are one file, so move that code into it or use a bundler";
        Err(Exception::throw_message(ctx, &format!("cannot import {name:?}: {advice}")))
    }
}

impl Loader for BuiltinModules {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js>> {
        match name.strip_prefix(BUILTIN_PREFIX) {
            Some("date.js") => Module::declare(ctx.clone(), name, thinwire_sdk::DATE_JS),
            Some("globals.js") => Module::declare(ctx.clone(), name, thinwire_sdk::GLOBALS_JS),
            Some("math.js") => Module::declare(ctx.clone(), name, thinwire_sdk::MATH_JS),
            Some("sandbox.js") => Module::declare(ctx.clone(), name, thinwire_sdk::SANDBOX_JS),
            _ => Err(Error::new_loading(name)),
        }
    }
}
