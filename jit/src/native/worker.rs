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
    Thread { plans: Sender<Plan>, finished: Receiver<Finished>, in_flight: usize, shares_core: bool },
}

pub(super) struct Worker(Mode);

impl Worker {
    pub fn new(observer: Option<Observer>, in_background: bool) -> Self {
        Self(if in_background {
            Mode::Unstarted(observer)
        } else {
            Mode::Blocking(Box::new(Compiler::new(observer)), Box::default())
        })
    }

    pub fn has_room(&self) -> bool {
        !matches!(self.0, Mode::Thread { in_flight, shares_core, .. } if in_flight >= if shares_core { 1 } else { MAX_IN_FLIGHT })
    }

    pub fn is_idle(&self) -> bool {
        !matches!(self.0, Mode::Thread { in_flight: 1.., .. })
    }

    /// Whether the thread has no core of its own.
    pub fn takes_guests_time(&self) -> bool {
        matches!(self.0, Mode::Thread { shares_core: true, .. })
    }

    pub fn submit(&mut self, plan: Plan) -> Result<(), String> {
        match &mut self.0 {
            Mode::Blocking(compiler, finished) => **finished = Some(compile(compiler, plan)),
            Mode::Unstarted(observer) => {
                self.0 = start(observer.take())?;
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
        match &mut self.0 {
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
    let ((plans, inbox), (outbox, finished)) = (channel(), channel());
    let work = move || {
        let mut compiler = Compiler::new(observer);
        inbox.iter().try_for_each(|plan| outbox.send(compile(&mut compiler, plan)).ok())
    };
    thread::Builder::new().name("compiler".into()).spawn(work).map_err(|error| error.to_string())?;
    let shares_core = thread::available_parallelism().is_ok_and(|cores| cores.get() == 1);
    Ok(Mode::Thread { plans, finished, in_flight: 0, shares_core })
}

fn compile(compiler: &mut Compiler, plan: Plan) -> Finished {
    let outcome = catch_unwind(AssertUnwindSafe(|| compiler.compile(plan)));
    outcome.map_err(|_| "the compiler has failed")?.map_err(|error| error.to_string())
}
