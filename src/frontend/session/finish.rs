//! Ends a session: notes how the program ended, completes the output files, and decides the exit status.

use std::time::Instant;

use super::Session;
use crate::frontend::console::tty;
use crate::frontend::ending::Ending;
use crate::frontend::serial::SerialLine;
use crate::frontend::{debug, message};

impl Session<'_> {
    pub(super) fn program_ended(&mut self, ending: Ending) {
        if let Some(debugger) = &mut self.debugger {
            debugger.program_ended(&mut self.probe, &ending);
        }
        if let (Ending::Exited(status), Some(_)) = (&ending, &self.watcher) {
            message::say(format_args!("ended with status {status}; waiting for a change"));
        }
        self.ended = Some((ending.announced(), Instant::now()));
    }

    /// Ends the run if the program has ended, unless there is still something to see or to wait for.
    pub(super) fn wait_after_exit(&mut self, is_held: bool) -> Result<(), Ending> {
        let Some((ending, since)) = self.ended.clone() else { return Ok(()) };
        let is_on_show = self.display.view.is_some() && (ending.message().is_some() || self.has_picture());
        let is_on_show = is_on_show && !self.probe.machine.is_switched_off();
        let stays = (is_held || is_on_show || self.watcher.is_some()) && !matches!(ending, Ending::Signalled(_));
        let has_time = since.elapsed().as_nanos() < self.stop_time().saturating_sub(self.now()).into();
        if stays && has_time { Ok(()) } else { Err(ending) }
    }

    /// Completes the files and reports, and gives the ending that decides the exit status.
    pub(super) fn finish(mut self, stop: Ending) -> Ending {
        let elapsed = self.started.elapsed();
        tty::restore();
        self.display.end_progress();
        // Closing the window on a program that has ended, or waiting too long to, does not change how it ended.
        let ending = match self.ended.take() {
            Some((ended, _)) if ended == stop => ended,
            Some((ended, _)) if self.watcher.is_none() && matches!(stop, Ending::Stopped | Ending::TimedOut(_)) => {
                ended
            }
            _ => stop.announced(),
        };
        let now = self.now().min(self.stop_time());
        let mut failures = std::mem::take(&mut self.captures).finish(&self.probe.machine, now);
        let serial = self.serial.as_mut().map_or(Ok(()), SerialLine::finish);
        let results =
            [self.probe.finish(), serial, self.save_last_state(), self.launcher.settle_disks(&self.probe.machine)];
        failures.extend(results.into_iter().filter_map(Result::err));
        self.printer.finish();
        if let Some(tracker) = &self.launcher.tracker {
            tracker.lock().report();
        }
        failures.retain(|failure| *failure != ending);
        let failures: Vec<Ending> = failures.into_iter().map(Ending::announced).collect();
        debug::report_performance(&self.options.performance, &self.probe, elapsed);
        if matches!(ending, Ending::Exited(_)) {
            self.speakers.drain();
        }
        let is_success = matches!(ending, Ending::Exited(_) | Ending::Stopped);
        failures.into_iter().next().filter(|_| is_success).unwrap_or(ending)
    }
}
