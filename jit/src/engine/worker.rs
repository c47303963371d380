//! Runs the compiler, on a thread if the platform lends one, or while the guest waits. Nothing starts until there is
//! work.

use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};

use super::compiler::{Compiled, Compiler};
use crate::{Compilation, Options, codegen::Plan};

/// One plan is being compiled and one waits, so the thread never rests while there is hot code.
const MAX_IN_FLIGHT: usize = 2;
const THREAD_GONE: &str = "the compiling thread has ended";

type Finished = Result<Compiled, String>;

enum Mode {
    Unstarted,
    Inline(Box<Compiler>, Box<Option<Finished>>),
    Thread { plans: Sender<Plan>, finished: Receiver<Finished>, in_flight: usize },
}

pub(super) struct Worker {
    mode: Mode,
    options: Options,
}

impl Worker {
    pub fn new(options: Options) -> Self {
        Self { mode: Mode::Unstarted, options }
    }

    pub fn has_room(&self) -> bool {
        !matches!(self.mode, Mode::Thread { in_flight: MAX_IN_FLIGHT.., .. })
    }

    pub fn is_idle(&self) -> bool {
        !matches!(self.mode, Mode::Thread { in_flight: 1.., .. })
    }

    /// Whether the guest waits only because there is no thread.
    pub fn takes_guests_time(&self) -> bool {
        self.options.compilation == Compilation::Background && matches!(self.mode, Mode::Inline(..))
    }

    pub fn submit(&mut self, plan: Plan) -> Result<(), String> {
        match &mut self.mode {
            Mode::Inline(compiler, finished) => **finished = Some(compiler.attempt(plan)),
            Mode::Unstarted => {
                self.mode = self.start();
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
            Mode::Inline(_, finished) => finished.take().transpose(),
            Mode::Unstarted | Mode::Thread { in_flight: 0, .. } => Ok(None),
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

    /// The thread ends when the engine drops its channels.
    fn start(&self) -> Mode {
        let ((plans, inbox), (outbox, finished), options) = (channel(), channel(), self.options.clone());
        let work = move || {
            let mut compiler = Compiler::general(options);
            _ = inbox.iter().try_for_each(|plan| outbox.send(compiler.attempt(plan)).ok());
        };
        if self.options.compilation == Compilation::Background && self.options.platform.spawn(Box::new(work)) {
            Mode::Thread { plans, finished, in_flight: 0 }
        } else {
            Mode::Inline(Box::new(Compiler::general(self.options.clone())), Box::default())
        }
    }
}
