//! How fast each engine runs each workload. An element is an instruction, so "Melem/s" is MIPS.

use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use jitdos::jit::{Compilation, Model};
use jitdos::{Config, Machine, Program, Speed, Status};

const WORKLOADS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/workloads");
/// Endless loops of 32-bit code.
const PROTECTED: [(&str, &[u8]); 3] = [
    ("flat", include_bytes!("protected/flat.com")),
    ("paged", include_bytes!("protected/paged.com")),
    ("vector", include_bytes!("protected/vector.com")),
];
const ENGINES: [(&str, Compilation); 2] = [("jit", Compilation::Background), ("interp", Compilation::Never)];
const MILLION: u32 = 1_000_000;
/// At this speed the PC runs a million cycles in a [`SLICE`].
const SPEED: Speed = Speed::Fixed(MILLION);
const SLICE: Duration = Duration::from_millis(1);

fn names() -> Vec<String> {
    let answers = std::fs::read(format!("{WORKLOADS}/expected.json")).unwrap();
    serde_json::from_slice::<serde_json::Map<_, _>>(&answers).unwrap().keys().cloned().collect()
}

fn workload(name: &str) -> Program {
    Program::from_bytes(std::fs::read(format!("{WORKLOADS}/bin/{name}.com")).unwrap()).unwrap()
}

fn start(program: &Program, compilation: Compilation) -> Machine {
    let mut config = Config::default();
    config.engine.compilation = compilation;
    config.engine.model = Model::Pentium4;
    config.speed = SPEED;
    let mut machine = Machine::new(config);
    machine.load(program).unwrap();
    machine
}

/// A workload that has ended starts again with nothing compiled, so compiling counts.
fn mips(criterion: &mut Criterion, group: &str, programs: impl IntoIterator<Item = (String, Program)>) {
    let mut group = criterion.benchmark_group(group);
    group.throughput(Throughput::Elements(MILLION.into())).sampling_mode(SamplingMode::Flat);
    for (name, program) in programs {
        for (engine, compilation) in ENGINES {
            let mut machine = start(&program, compilation);
            group.bench_function(BenchmarkId::new(&name, engine), |bencher| {
                bencher.iter_custom(|millions| {
                    let (began, wanted, mut done) = (Instant::now(), millions * u64::from(MILLION), 0);
                    while done < wanted {
                        let before = machine.engine().stats().instructions;
                        let status = machine.run_for(SLICE);
                        done += machine.engine().stats().instructions - before;
                        if status != Status::Running {
                            assert_eq!(status, Status::Exited(0));
                            machine = start(&program, compilation);
                        }
                    }
                    began.elapsed().mul_f64(wanted as f64 / done as f64)
                });
            });
        }
    }
}

/// The mean time to compile one of the regions that a workload's first ten million cycles need.
fn compile_latency(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("compile");
    for name in names() {
        let program = workload(&name);
        group.bench_function(name, |bencher| {
            bencher.iter_custom(|wanted| {
                let (mut regions, mut time) = (0, Duration::ZERO);
                while regions < wanted {
                    let mut machine = start(&program, Compilation::Blocking { heat: 200 });
                    machine.run_for(10 * SLICE);
                    let stats = machine.engine().stats();
                    (regions, time) = (regions + stats.regions, time + stats.compile_time);
                }
                time.mul_f64(wanted as f64 / regions as f64)
            });
        });
    }
}

/// A program that does next to nothing, as a machine and as a process.
fn start_up(criterion: &mut Criterion) {
    let (mut group, program) = (criterion.benchmark_group("start-up"), workload("empty"));
    group.bench_function("machine", |bencher| {
        bencher.iter(|| assert_eq!(start(&program, Compilation::Background).run_for(SLICE), Status::Exited(0)));
    });
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_jitdos"));
    command.arg(format!("{WORKLOADS}/bin/empty.com"));
    group.bench_function("process", |bencher| bencher.iter(|| assert!(command.output().unwrap().status.success())));
}

fn main() {
    let criterion = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300));
    let mut criterion = criterion.measurement_time(Duration::from_secs(1)).configure_from_args();
    mips(&mut criterion, "mips", names().into_iter().map(|name| (name.clone(), workload(&name))));
    let protected = PROTECTED.map(|(name, bytes)| (name.into(), Program::from_bytes(bytes.to_vec()).unwrap()));
    mips(&mut criterion, "protected", protected);
    compile_latency(&mut criterion);
    start_up(&mut criterion);
    criterion.final_summary();
}
