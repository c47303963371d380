//! `--check`: will the program run elsewhere?
//!
//! The program is run once step by step, to see what it uses. Then it is run at full speed with one assumption
//! changed at a time. A fixed speed makes runs repeat exactly, so any change in its output is owed to that assumption.

mod output;
mod survey;
mod traffic;

use std::fmt::Write;

use self::output::Output;
use self::survey::Survey;
use crate::clock::{MILLISECOND, SECOND, Time};
use crate::dos::Entry;
use crate::frontend::ending::Ending;
use crate::frontend::launch::{Guest, Launcher};
use crate::frontend::options::{Options, Speed};
use crate::frontend::session::Script;
use crate::frontend::{console, message, signals};
use crate::host::MemoryConsole;
use crate::machine::{Machine, Monitor, Status};

/// The length of each run, unless `--seconds` is given.
const USUAL_LENGTH: Time = 2 * SECOND;
/// How often the picture is compared.
const LOOK_PERIOD: Time = 50 * MILLISECOND;
/// The word in the PSP that gives the segment where memory ends, and its value on a PC with an extended BIOS area.
const MEMORY_END: (u32, u16) = (2, 0x9FC0);
/// The most stretches of memory, or of ports, that a line lists.
const LISTED: usize = 6;
const SYSTEMS: [(&str, Entry); 3] = [("DOSBox", Entry::DOSBOX), ("MS-DOS", Entry::MSDOS), ("FreeDOS", Entry::FREEDOS)];

/// Checks the program, and prints the report.
pub(in crate::frontend) fn run(options: &Options) -> Result<Ending, Ending> {
    let Speed::Cycles(cycles) = options.speed() else {
        return Err(Ending::failed("--check needs a fixed speed, so that its runs can be compared"));
    };
    signals::install(options.capture.timeout);
    let mut launcher = Launcher::new(options)?;
    let guest = launcher.read()?;
    let length = options.capture.seconds.map_or(USUAL_LENGTH, |seconds| seconds.as_nanos() as Time);
    let bench = Experiment { options, launcher, guest, cycles, length };
    console::print(message::printable(&bench.report()?).as_bytes())
}

/// What all the runs have in common.
struct Experiment<'a> {
    options: &'a Options,
    launcher: Launcher<'a>,
    guest: Guest,
    cycles: u32,
    length: Time,
}

impl Experiment<'_> {
    fn report(&self) -> Result<String, Ending> {
        let entry = self.launcher.entry();
        let (machine, console) = self.start(entry)?;
        let mut survey = Survey::new(&machine, self.launcher.size());
        let usual =
            self.play((machine, console), |machine, until, monitor| survey.run_until(machine, until, monitor))?;
        let compare = |start| Ok::<_, Ending>(self.play(start, Machine::run_monitored)?.differences(&usual));

        let mut findings = Vec::new();
        for (name, varied) in entry.variations() {
            findings.push((name, compare(self.start(varied)?)?));
        }
        let (mut machine, console) = self.start(entry)?;
        let (cpu, memory) = machine.engine_mut().parts();
        memory.write_u16((u32::from(cpu.ds()) << 4) + MEMORY_END.0, MEMORY_END.1);
        findings.push(("the end of memory in the PSP".into(), compare((machine, console))?));

        let mut systems = Vec::new();
        for (name, other) in SYSTEMS.into_iter().filter(|&(_, other)| other != entry) {
            systems.push(format!("{name}: {}", compare(self.start(other)?)?.unwrap_or("the same output".into())));
        }

        let mut text = format!("{} at {} cycles: {}\n", self.launcher.label(), self.cycles, usual.summary(self.length));
        let needed = findings.into_iter().filter_map(|(name, change)| Some(format!("{name}: {}", change?)));
        section(&mut text, "Entry state that its output depends on", needed.collect());
        section(&mut text, "With the entry state of", systems);
        section(&mut text, "Oldest CPU", survey.processor());
        section(&mut text, "Memory that it reads before writing", survey.inherited_memory());
        section(&mut text, "Ports", usual.traffic.ports());
        section(&mut text, "Services", usual.traffic.services());
        Ok(text)
    }

    fn start(&self, entry: Entry) -> Result<(Machine, MemoryConsole), Ending> {
        let console = MemoryConsole::default();
        let mut machine =
            self.launcher.machine(crate::machine::Speed::Fixed(self.cycles), entry, Box::new(console.clone()));
        self.launcher.load(&mut machine, &self.guest)?;
        machine.set_keys_may_come(true);
        Ok((machine, console))
    }

    /// Runs the program to its end or the check's, with `advance` in the place of [`Machine::run_monitored`].
    fn play(
        &self,
        (mut machine, console): (Machine, MemoryConsole),
        mut advance: impl FnMut(&mut Machine, Time, &mut dyn Monitor) -> Status,
    ) -> Result<Output, Ending> {
        let mut output = Output::new(console);
        let mut script = Script::new(self.options);
        let mut next_look = 0;
        while machine.now() < self.length && !output.has_ended() {
            signals::check_without_program()?;
            let next_key = script.play(&mut machine);
            if machine.now() >= next_look {
                next_look = (next_look + LOOK_PERIOD).min(self.length);
            }
            let status = advance(&mut machine, next_look.min(next_key), &mut output.traffic);
            if output.note(status) || machine.now() >= next_look {
                output.look(&mut machine);
            }
        }
        Ok(output)
    }
}

fn section(text: &mut String, heading: &str, lines: Vec<String>) {
    let _ = writeln!(text, "\n{heading}:");
    for line in lines.iter() {
        _ = writeln!(text, "  {line}");
    }
    if lines.is_empty() {
        text.push_str("  none\n");
    }
}

/// Rising numbers as a list, in which neighbours are joined into ranges.
fn stretches(numbers: &[u32], name: impl Fn(u32) -> String) -> String {
    let stretches: Vec<&[u32]> = numbers.chunk_by(|a, b| a + 1 == *b).collect();
    let shown = stretches.iter().take(LISTED).map(|stretch| match **stretch {
        [first, .., last] => format!("{}-{}", name(first), name(last)),
        _ => name(stretch[0]),
    });
    let more = (stretches.len() > LISTED).then(|| format!("and {} more", stretches.len() - LISTED));
    shown.chain(more).collect::<Vec<_>>().join(", ")
}
