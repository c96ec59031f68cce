//! The `console` of a runtime whose output someone reads. js/console.js formats its arguments.

use std::cell::Cell;
use std::rc::Rc;

use rquickjs::{Function, Object};
use thinwire_rollback::Frame;

use crate::diagnostics::{Printer, printable};

/// The most messages that a room prints in one period: enough for two in every frame.
const MAX_MESSAGES: u32 = 200;
const PERIOD_FRAMES: Frame = 100;
const MAX_MESSAGE_CHARS: usize = 2000;

/// What the runtime is doing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Moment {
    Loading,
    /// It is running the file's top level again, which has printed already.
    Reloading,
    Setup,
    Frame(Frame),
}

impl Moment {
    fn period(self) -> Option<Frame> {
        if let Self::Frame(frame) = self { Some(frame / PERIOD_FRAMES) } else { None }
    }
}

pub(crate) struct Console {
    print: Printer,
    moment: Cell<Moment>,
    /// How many messages the rules have written in this period.
    written: Cell<u32>,
}

impl Console {
    pub(crate) fn new(print: Printer) -> Self {
        Self { print, moment: Cell::new(Moment::Loading), written: Cell::new(0) }
    }

    /// Makes this the global `console`. `module` is js/console.js.
    pub(crate) fn install(self: &Rc<Self>, module: Object<'_>) -> rquickjs::Result<()> {
        let (asked, told) = (self.clone(), self.clone());
        let admit = Function::new(module.ctx().clone(), move || asked.admit())?;
        let write = Function::new(module.ctx().clone(), move |text: rquickjs::String| {
            text.to_string_lossy().map(|text| told.write(&text))
        })?;
        module.get::<_, Function>("install")?.call((admit, write, MAX_MESSAGE_CHARS))
    }

    pub(crate) fn enter(&self, moment: Moment) {
        if self.moment.replace(moment).period() != moment.period() {
            self.written.set(0);
        }
    }

    /// Counts a message, and says whether to format it.
    fn admit(&self) -> bool {
        if self.moment.get() == Moment::Reloading {
            return false;
        }
        let before = self.written.replace(self.written.get().saturating_add(1));
        if before == MAX_MESSAGES {
            let next = self.moment.get().period().map_or(0, |period| (period + 1) * PERIOD_FRAMES);
            self.write(&format!(
                "(over {MAX_MESSAGES} messages in {PERIOD_FRAMES} frames: no more until frame {next})"
            ));
        }
        before < MAX_MESSAGES
    }

    fn write(&self, text: &str) {
        let when = match self.moment.get() {
            Moment::Loading | Moment::Reloading => "load".into(),
            Moment::Setup => "setup".into(),
            Moment::Frame(frame) => format!("frame {frame}"),
        };
        (self.print)(&format!("[{when}] {}", printable(text)));
    }
}
