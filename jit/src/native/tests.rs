//! The translator's output must suit hosts other than the one that runs the tests.

use cranelift_codegen::{control::ControlPlane, isa};
use cranelift_frontend::FunctionBuilderContext;

use super::{compiler, plan, translate};
use crate::{Options, SegOff, cache::Cache, context::Context, decode::Decoder};

const ORIGIN: SegOff = SegOff::new(0x1000, 0x100);

/// Compiles a program for 64-bit Arm, in regions that hold every block of it, and gives the bytes of code made.
fn compile_for_arm(program: &[u8]) -> usize {
    let options = Options::default();
    let (mut context, mut cache) = (Context::new(&options), Cache::new(Decoder::new(&options)));
    context.memory.write(ORIGIN.linear(), program);
    let (mut blocks, mut at) = (Vec::new(), ORIGIN);
    while usize::from(at.offset - ORIGIN.offset) < program.len() {
        let id = cache.insert(at, &mut context.memory).unwrap();
        at.offset = cache.blocks[id as usize].end;
        blocks.push(id);
    }
    let (mut size, mut covered) = (0, Vec::new());
    for (&root, index) in blocks.iter().zip(0..) {
        if covered.contains(&root) {
            continue;
        }
        let region = plan::grow(&cache, root, |id, _| (!covered.contains(&id)).into());
        let checked = if index % 3 == 0 { u8::MAX } else { 0 };
        let plan = plan::Plan {
            is_optimised: index % 2 == 0,
            checked,
            ..plan::Plan::new(0, &region, &cache, &mut context, 0)
        };
        let arm =
            compiler::back_end(&isa::lookup_by_name("aarch64-unknown-linux-gnu").unwrap(), plan.is_optimised).unwrap();
        let mut function = cranelift_codegen::Context::new();
        translate::region(&plan, &*arm, &mut function.func, &mut FunctionBuilderContext::new());
        size += function.compile(&*arm, &mut ControlPlane::default()).unwrap().code_buffer().len();
        covered.extend(region);
    }
    size
}

#[test]
fn the_workloads_compile_for_aarch64() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../benches/workloads/bin")).unwrap();
    let sizes: Vec<_> = folder.map(|entry| compile_for_arm(&std::fs::read(entry.unwrap().path()).unwrap())).collect();
    assert!(sizes.len() > 20 && !sizes.contains(&0), "{sizes:?}");
}

#[test]
fn random_bytes_compile_for_aarch64() {
    let mut rng = fastrand::Rng::with_seed(1);
    let bytes =
        std::iter::repeat_with(|| if rng.u8(..8) == 0 { [0x0F, 0x66, 0xD9][rng.usize(..3)] } else { rng.u8(..) });
    assert!(compile_for_arm(&bytes.take(20_000).collect::<Vec<_>>()) > 0);
}
