//! Ctrl-C, the signals that ask a process to end, and `--timeout`.
//!
//! The handlers only take note, so that the run can finish its files and restore the terminal. If the run does not
//! answer, the third signal ends the process from inside the handler.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::low_level;

use super::console::tty;
use super::ending::Ending;

#[cfg(unix)]
const CAUGHT: [c_int; 4] = [SIGINT, SIGTERM, libc::SIGHUP, libc::SIGQUIT];
#[cfg(not(unix))]
const CAUGHT: [c_int; 2] = [SIGINT, SIGTERM];

/// A shell reports a command that a signal ended as this plus the signal's number.
const SIGNAL_STATUS: c_int = 128;
/// How long a program has to notice Ctrl-C before jitdos ends it.
const BREAK_PATIENCE: Duration = Duration::from_millis(250);
/// A second Ctrl-C within this time ends even a program that handles the first.
const DOUBLE_BREAK: Duration = Duration::from_secs(1);

/// The signal that ends the run, or zero.
static ENDING: AtomicI32 = AtomicI32::new(0);
/// Signals since the run last looked.
static UNANSWERED: AtomicU32 = AtomicU32::new(0);
/// Ctrl-C has come, and the run has not seen it.
static INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// Ctrl-C is on offer to DOS.
static BREAK: AtomicBool = AtomicBool::new(false);
/// The run has yet to complete its files.
static UNFINISHED: AtomicBool = AtomicBool::new(false);
static TIMEOUT: OnceLock<(Instant, Duration)> = OnceLock::new();

/// Starts catching signals, and starts the `--timeout` clock.
pub(super) fn install(timeout: Option<Duration>) {
    if let Some(limit) = timeout {
        TIMEOUT.get_or_init(|| (Instant::now(), limit));
    }
    for signal in CAUGHT.into_iter().filter(|&signal| !is_ignored(signal)) {
        // SAFETY: `note` only uses atomics, `tcsetattr`, `write` and `_exit`, which a signal handler may.
        // A signal that cannot be caught keeps its usual effect, so the result does not matter.
        let _ = unsafe { low_level::register(signal, move || note(signal)) };
    }
    #[cfg(unix)]
    // SAFETY: ignoring a signal runs no code. A write past `ulimit -f` then fails as on a full disk.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
    #[cfg(windows)]
    // SAFETY: the handler has the signature that Windows calls, and lives as long as the process.
    unsafe {
        windows_sys::Win32::System::Console::SetConsoleCtrlHandler(Some(console_event), 1);
    }
}

/// Windows ends the process as soon as this returns from closing the console, logging off or shutting down.
#[cfg(windows)]
extern "system" fn console_event(event: u32) -> i32 {
    use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT};
    match event {
        CTRL_C_EVENT => return 0,
        CTRL_BREAK_EVENT => note(SIGTERM),
        _ => end_run_and_wait(),
    }
    1
}

extern "C" fn end_run_and_wait() {
    while UNFINISHED.load(SeqCst) {
        ENDING.store(SIGTERM, Relaxed);
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// While this lives the run has files to complete, and a host that ends the process is kept waiting for them.
pub(super) struct Unfinished(());

impl Unfinished {
    pub(super) fn new() -> Self {
        UNFINISHED.store(true, SeqCst);
        Self(())
    }

    /// Makes `exit` wait too. A window's library calls it at Cmd-Q on macOS, and when an X server goes away. So from
    /// now on, another thread than the window's must drop this.
    pub(super) fn delay_exit(&self) {
        #[cfg(unix)]
        // SAFETY: the function takes no arguments, does not unwind, and lives as long as the process.
        unsafe {
            libc::atexit(end_run_and_wait);
        }
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        UNFINISHED.store(false, SeqCst);
    }
}

/// `nohup` ignores the hang-up, and expects that to last.
#[cfg(unix)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and a null new action makes the call a query.
    signal == libc::SIGHUP
        && unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
        }
}

#[cfg(not(unix))]
fn is_ignored(_: c_int) -> bool {
    false
}

fn note(signal: c_int) {
    if UNANSWERED.fetch_add(1, Relaxed) >= 2 {
        tty::restore();
        low_level::exit(SIGNAL_STATUS + signal);
    }
    if signal == SIGINT {
        INTERRUPTED.store(true, Relaxed);
    } else {
        ENDING.store(signal, Relaxed);
    }
}

/// Whether a signal or `--timeout` has ended the run.
pub(super) fn check() -> Result<(), Ending> {
    match (ENDING.load(Relaxed), TIMEOUT.get()) {
        (0, Some(&(start, limit))) if start.elapsed() >= limit => Err(Ending::TimedOut(limit)),
        (0, _) => Ok(()),
        (signal, _) => Err(Ending::Signalled(signal)),
    }
}

/// As [`check`], where no program could take a Ctrl-C.
pub(super) fn check_without_program() -> Result<(), Ending> {
    Breaks::default().check(false)
}

/// Whether DOS should raise INT 23h now.
pub(super) fn take_break() -> bool {
    BREAK.load(Relaxed) && BREAK.swap(false, Relaxed)
}

/// Decides whether a Ctrl-C goes to the program or ends the run.
#[derive(Default)]
pub(super) struct Breaks {
    last: Option<Instant>,
}

impl Breaks {
    /// As [`check`], and offers a new Ctrl-C to the program if `for_program`.
    pub(super) fn check(&mut self, for_program: bool) -> Result<(), Ending> {
        let age = self.last.map(|last| last.elapsed());
        let is_new = INTERRUPTED.swap(false, Relaxed);
        let is_unheard = BREAK.load(Relaxed) && age.is_some_and(|age| age > BREAK_PATIENCE);
        if is_unheard || is_new && (!for_program || age.is_some_and(|age| age < DOUBLE_BREAK)) {
            ENDING.store(SIGINT, Relaxed);
        } else if is_new {
            self.last = Some(Instant::now());
            UNANSWERED.store(0, Relaxed);
            BREAK.store(true, Relaxed);
        }
        check()
    }

    /// How a program's exit ends the run: DOS gives status 130 to a program that Ctrl-C aborted.
    pub(super) fn explain(&self, status: u8) -> Ending {
        if self.last.is_some() && c_int::from(status) == SIGNAL_STATUS + SIGINT {
            Ending::Signalled(SIGINT)
        } else {
            Ending::Exited(status)
        }
    }
}

/// The status after `signal`. A shell stops a loop or script at Ctrl-C only if the command dies of it, so jitdos does.
pub(super) fn pass_on(signal: c_int) -> u8 {
    if signal == SIGINT && cfg!(unix) {
        let _ = low_level::emulate_default_handler(signal);
    }
    (SIGNAL_STATUS + signal) as u8
}
