//! Runs the compiler, on a thread of its own or while the guest waits. Nothing starts until there is work.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::mpsc::{Receiver, Sender, TryRecvError, channel},
    thread,
};

use super::{
    compiler::{Compiled, Compiler},
    plan::Plan,
};
use crate::Observer;

/// One plan is being compiled and one waits, so the thread never rests while there is hot code.
const MAX_IN_FLIGHT: usize = 2;
const THREAD_GONE: &str = "the compiling thread has ended";

type Finished = Result<Compiled, String>;

enum Mode {
    Blocking(Box<Compiler>, Box<Option<Finished>>),
    Unstarted(Option<Observer>),
    Thread { plans: Sender<Plan>, finished: Receiver<Finished>, in_flight: usize },
}

impl Mode {
    fn blocking(observer: Option<Observer>) -> Self {
        Self::Blocking(Box::new(Compiler::new(observer)), Box::default())
    }
}

pub(super) struct Worker {
    mode: Mode,
    in_background: bool,
}

impl Worker {
    pub fn new(observer: Option<Observer>, in_background: bool) -> Self {
        Self { mode: if in_background { Mode::Unstarted(observer) } else { Mode::blocking(observer) }, in_background }
    }

    pub fn has_room(&self) -> bool {
        !matches!(self.mode, Mode::Thread { in_flight: MAX_IN_FLIGHT.., .. })
    }

    pub fn is_idle(&self) -> bool {
        !matches!(self.mode, Mode::Thread { in_flight: 1.., .. })
    }

    /// Whether the guest waits because there is no second core.
    pub fn takes_guests_time(&self) -> bool {
        self.in_background && matches!(self.mode, Mode::Blocking(..))
    }

    pub fn submit(&mut self, plan: Plan) -> Result<(), String> {
        match &mut self.mode {
            Mode::Blocking(compiler, finished) => **finished = Some(compile(compiler, plan)),
            Mode::Unstarted(observer) => {
                self.mode = start(observer.take())?;
                self.submit(plan)?;
            }
            Mode::Thread { plans, in_flight, .. } => {
                plans.send(plan).map_err(|_| THREAD_GONE)?;
                *in_flight += 1;
            }
        }
        Ok(())
    }

    /// A region that has been compiled, if there is one.
    #[inline]
    pub fn take(&mut self) -> Result<Option<Compiled>, String> {
        match &mut self.mode {
            Mode::Blocking(_, finished) => finished.take().transpose(),
            Mode::Unstarted(_) | Mode::Thread { in_flight: 0, .. } => Ok(None),
            Mode::Thread { finished, in_flight, .. } => match finished.try_recv() {
                Ok(finished) => {
                    *in_flight -= 1;
                    finished.map(Some)
                }
                Err(TryRecvError::Empty) => Ok(None),
                Err(TryRecvError::Disconnected) => Err(THREAD_GONE.into()),
            },
        }
    }
}

/// The thread ends when the engine drops its channels.
fn start(observer: Option<Observer>) -> Result<Mode, String> {
    // On a lone core, each region would wait for the guest's time slice to end.
    if thread::available_parallelism().is_ok_and(|cores| cores.get() == 1) {
        return Ok(Mode::blocking(observer));
    }
    let ((plans, inbox), (outbox, finished)) = (channel(), channel());
    let work = move || {
        let mut compiler = Compiler::new(observer);
        inbox.iter().try_for_each(|plan| outbox.send(compile(&mut compiler, plan)).ok())
    };
    thread::Builder::new().name("compiler".into()).spawn(work).map_err(|error| error.to_string())?;
    Ok(Mode::Thread { plans, finished, in_flight: 0 })
}

fn compile(compiler: &mut Compiler, plan: Plan) -> Finished {
    let outcome = catch_unwind(AssertUnwindSafe(|| compiler.compile(plan)));
    outcome.map_err(|_| "the compiler has failed")?.map_err(|error| error.to_string())
}
