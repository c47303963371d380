//! Decides where the PC's screen is shown (a window, the terminal or nowhere) and runs the session there.

use std::io::{self, IsTerminal};
use std::time::Duration;

use super::{Break, Session};
use crate::frontend::capture;
use crate::frontend::ending::Ending;
use crate::frontend::options::Options;
use crate::frontend::terminal::Terminal;
use crate::frontend::view::{Request, View};
use crate::frontend::window::Window;

const NO_DISPLAY_ADVICE: &str = "use --terminal to draw the screen in a terminal, or --headless with --screenshot, \
                                 --screen-text or --record";

impl Session<'_> {
    /// Whether there is anywhere to show a screen, should the program need one.
    pub(super) fn can_show(options: &Options) -> bool {
        !options.view.headless && (Window::may_open() || io::stdout().is_terminal())
    }

    pub(super) fn run_without_window(&mut self, cause: impl std::fmt::Display) -> Ending {
        if let Some(game) = self.launcher.game().filter(|_| self.launcher.is_undecided && !io::stdout().is_terminal()) {
            return game.refuse_with_list(&self.launcher.setup.candidates, "it has several programs");
        }
        let insists = self.options.view.window;
        if !insists && self.options.has_serial_console() {
            return self.run_headless();
        }
        if !insists && io::stdout().is_terminal() {
            return self.run_in_terminal();
        }
        let ending = if insists || self.watcher.is_some() { None } else { self.run_if_it_prints() };
        ending.unwrap_or_else(|| {
            Ending::Failed(format!("there is no display for a window ({cause}): {NO_DISPLAY_ADVICE}"))
        })
    }

    pub(super) fn run_in_terminal(&mut self) -> Ending {
        self.console.give_up_terminal();
        self.display.is_terminal = true;
        Terminal::open().map_or_else(|ending| ending, |terminal| self.run_with(Box::new(terminal)))
    }

    fn run_headless(&mut self) -> Ending {
        self.is_headless = true;
        loop {
            if let Break::End(ending) = self.turn_until_break() {
                return ending;
            }
        }
    }

    /// Goes on with no screen, unless the program leaves text mode, or does not soon write to standard output.
    fn run_if_it_prints(&mut self) -> Option<Ending> {
        self.is_headless = true;
        let timeout = self.probe.machine.elapsed() + Duration::from_secs(1);
        while self.probe.machine.text_screen().is_some() {
            if let Err(Break::End(ending)) = self.turn() {
                return self.probe.machine.prints_too().then_some(ending);
            }
            if !self.probe.machine.prints_too() && self.probe.machine.elapsed() > timeout {
                break;
            }
        }
        None
    }

    pub(super) fn run_with(&mut self, view: Box<dyn View>) -> Ending {
        let guard = ViewGuard(self);
        guard.0.display.view = Some(view);
        if guard.0.options.view.fullscreen {
            guard.0.request(Request::ToggleFullScreen);
        }
        guard.0.show_menu_hint();
        guard.0.pacer.resume(guard.0.probe.machine.now());
        loop {
            if let Break::End(ending) = guard.0.turn_until_break() {
                return ending;
            }
        }
    }

    /// A program that has already left a blank screen behind would only make a window flash.
    pub(super) fn has_use_for_screen(&self) -> bool {
        self.probe.machine.screen_needed() && (self.ended.is_none() || self.has_picture())
    }

    pub(super) fn has_picture(&self) -> bool {
        !capture::is_blank(&self.probe.machine)
    }
}

/// Drops a session's view, even in a panic. The window stays open, and the terminal taken, for as long as it lives.
struct ViewGuard<'s, 'a>(&'s mut Session<'a>);

impl Drop for ViewGuard<'_, '_> {
    fn drop(&mut self) {
        self.0.display.view = None;
    }
}
