//! `--gdb`: a debugger on a loopback port, served between slices of the run.
//!
//! The program waits for the first connection. When GDB detaches it runs on, and another may attach.

mod arch;
mod elf;
mod monitor;
mod pages;
mod symbol_file;
mod tables;
mod target;

use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::Duration;

use gdbstub::common::Signal;
use gdbstub::conn::Connection;
use gdbstub::stub::state_machine::GdbStubStateMachine;
use gdbstub::stub::{DisconnectReason, GdbStub, SingleThreadStopReason as StopReason};

use super::Probe;
use super::stops::Stops;
use crate::frontend::ending::Ending;
use crate::frontend::message;

/// The commands that `--gdb-init` prints.
pub(in crate::frontend) const GDB_INIT: &str = include_str!("jitdos.gdb");

/// A peer that takes no reply for this long is dropped.
const WRITE_PATIENCE: Duration = Duration::from_secs(2);
const OK_PACKET: &[u8] = b"$OK#9a";
const ACCEPT_PERIOD: Duration = Duration::from_millis(10);

type Stub = GdbStubStateMachine<'static, Probe, Link>;

/// The socket as gdbstub writes to it, a byte at a time.
struct Link(BufWriter<TcpStream>);

impl Connection for Link {
    type Error = io::Error;

    fn write(&mut self, byte: u8) -> io::Result<()> {
        self.0.write_all(&[byte])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub(in crate::frontend) struct Debugger {
    listener: TcpListener,
    client: Option<(TcpStream, Stub)>,
    has_had_client: bool,
    /// The program has faulted, and is kept to be looked at until GDB resumes it.
    is_dead: bool,
}

impl Debugger {
    pub(in crate::frontend) fn listen(port: u16) -> Result<Self, Ending> {
        let bind = || {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            listener.set_nonblocking(true)?;
            Ok((listener.local_addr()?, listener))
        };
        let (address, listener) = bind().map_err(|error: io::Error| match error.kind() {
            ErrorKind::AddrInUse => Ending::Failed(format!("port {port} is in use: give --gdb another, or 0 for any")),
            _ => Ending::Failed(format!("cannot listen for GDB on port {port}: {error}")),
        })?;
        message::say(format_args!("waiting for GDB: target remote {address}"));
        Ok(Self { listener, client: None, has_had_client: false, is_dead: false })
    }

    /// Whether the program must not run.
    pub(in crate::frontend) fn is_holding(&self) -> bool {
        self.client.as_ref().map_or(!self.has_had_client, |(_, stub)| !matches!(stub, Stub::Running(_)))
    }

    /// Answers GDB, waiting up to `patience` for it while the program is held. Says whether the program is held.
    pub(in crate::frontend) fn serve(&mut self, probe: &mut Probe, patience: Duration) -> Result<bool, Ending> {
        let patience = if self.is_holding() { patience } else { Duration::ZERO };
        let mut received = [0; 4096];
        match self.client.as_mut().map(|(socket, _)| receive(socket, &mut received, patience)) {
            None => self.accept(probe, patience),
            Some(Ok(count @ 1..)) => received[..count].iter().try_for_each(|&byte| self.take(probe, byte))?,
            Some(Err(error)) if is_timeout(&error) => {}
            Some(_) => self.disconnect(probe),
        }
        if self.is_dead && !self.is_holding() && probe.machine.has_ended() && !probe.is_going_back() {
            self.report(probe, StopReason::Terminated(Signal::SIGILL));
        }
        Ok(self.is_holding())
    }

    /// Tells GDB that the program has come to one of its stops.
    pub(in crate::frontend) fn stopped(&mut self, probe: &mut Probe) {
        let reason = probe.stop_reason();
        self.report(probe, reason);
    }

    pub(in crate::frontend) fn program_ended(&mut self, probe: &mut Probe, ending: &Ending) {
        self.is_dead = matches!(ending, Ending::Faulted(_));
        let reason = match *ending {
            Ending::Exited(status) => StopReason::Exited(status),
            Ending::Faulted(_) => StopReason::Signal(Signal::SIGILL),
            _ => StopReason::Terminated(Signal::SIGKILL),
        };
        self.report(probe, reason);
    }

    /// Stops a program that has been started again at its first instruction.
    pub(in crate::frontend) fn restarted(&mut self, probe: &mut Probe) {
        self.is_dead = false;
        self.has_had_client = self.client.is_some();
        self.stopped(probe);
    }

    fn accept(&mut self, probe: &mut Probe, patience: Duration) {
        let connect = |(socket, _): (TcpStream, _)| {
            socket.set_nodelay(true).and_then(|()| socket.set_write_timeout(Some(WRITE_PATIENCE))).ok()?;
            let link = Link(BufWriter::new(socket.try_clone().ok()?));
            Some((socket, GdbStub::new(link).run_state_machine(probe).ok()?))
        };
        self.client = self.listener.accept().ok().and_then(connect);
        if self.client.is_none() {
            std::thread::sleep(patience.min(ACCEPT_PERIOD));
        }
    }

    fn take(&mut self, probe: &mut Probe, byte: u8) -> Result<(), Ending> {
        let Some((socket, stub)) = self.client.take() else { return Ok(()) };
        // Something that connects only to see whether the port is open does not count.
        self.has_had_client = true;
        let next = match stub {
            Stub::Idle(stub) => stub.incoming_data(probe, byte),
            Stub::Running(stub) => stub.incoming_data(probe, byte),
            other => Ok(other),
        };
        let next = match next {
            Ok(Stub::CtrlCInterrupt(stub)) => {
                probe.stops.end_step();
                probe.stops.returns.clear();
                probe.stops.reached = None;
                probe.search = None;
                stub.interrupt_handled(probe, Some(StopReason::Signal(Signal::SIGINT)))
            }
            other => other,
        };
        match next {
            Ok(Stub::Disconnected(stub)) if stub.get_reason() == DisconnectReason::Kill => {
                // gdbstub leaves a kill unanswered, which GDB reports as an error.
                let _ = (&socket).write_all(OK_PACKET);
                return Err(Ending::Stopped);
            }
            next => self.keep(probe, socket, next.ok()),
        }
        Ok(())
    }

    /// Gives a stop to a GDB that is waiting for one.
    fn report(&mut self, probe: &mut Probe, reason: StopReason<u32>) {
        match self.client.take() {
            Some((socket, Stub::Running(stub))) => {
                let next = stub.report_stop(probe, reason);
                self.keep(probe, socket, next.ok());
            }
            other => self.client = other,
        }
    }

    fn keep(&mut self, probe: &mut Probe, socket: TcpStream, stub: Option<Stub>) {
        match stub {
            None | Some(Stub::Disconnected(_)) => self.disconnect(probe),
            Some(stub) => self.client = Some((socket, stub)),
        }
    }

    fn disconnect(&mut self, probe: &mut Probe) {
        self.client = None;
        probe.stops = Stops::default();
        probe.search = None;
    }
}

/// Reads what has come within `patience`. The socket is left blocking, for the replies.
fn receive(socket: &mut TcpStream, buffer: &mut [u8], patience: Duration) -> io::Result<usize> {
    socket.set_nonblocking(patience.is_zero())?;
    socket.set_read_timeout(Some(patience).filter(|patience| !patience.is_zero()))?;
    let read = socket.read(buffer);
    socket.set_nonblocking(false).and(read)
}

fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
}
