//! The translator's output must suit hosts other than the one that runs the tests.

use cranelift_codegen::{control::ControlPlane, isa};
use cranelift_frontend::FunctionBuilderContext;

use super::core::Core;
use crate::{
    Options, SegOff, backend,
    blocks::Site,
    lower::{self, Plan},
    tiering,
};

const ORIGIN: SegOff = SegOff::new(0x1000, 0x100);

/// Compiles a program for 64-bit Arm, in regions that hold every block of it, and gives the bytes of code made.
fn compile_for_arm(program: &[u8]) -> usize {
    let Core { mut runtime, mut cache, .. } = Core::new(&Options::default());
    let context = &mut runtime.context;
    context.memory.write(ORIGIN.linear(), program);
    context.cpu.jump(ORIGIN);
    context.synchronise();
    let (surroundings, context) = (runtime.surroundings(), &mut runtime.context);
    let (mut blocks, base) = (Vec::new(), context.cpu.code_address().base);
    while usize::from(context.cpu.ip() - ORIGIN.offset) < program.len() {
        let site = Site::find(context, context.cpu.location(), base).unwrap();
        // No block starts at an invalid opcode.
        let block = cache.insert(site, context);
        context.cpu.eip = block.map_or(context.cpu.eip + 1, |block| cache.blocks[block as usize].end);
        blocks.extend(block);
    }
    let (mut size, mut covered) = (0, Vec::new());
    for (&root, index) in blocks.iter().zip(0..) {
        if covered.contains(&root) {
            continue;
        }
        cache.blocks[root as usize].history.moves = [u8::from(index % 3 == 0); 6];
        let find = |pc, base| Site::find(context, pc, base).into_iter().flat_map(|site| cache.variants(site)).collect();
        let region = tiering::grow(&cache, root, find, |id, _| (!covered.contains(&id)).into());
        let mut plan = Plan::new(0, &region, surroundings, &cache, context);
        plan.is_optimised = index % 2 == 0;
        let arm = isa::lookup_by_name("aarch64-unknown-linux-gnu").unwrap();
        let (arm, mut unit) = (backend::configure(&arm, plan.is_optimised).unwrap(), cranelift_codegen::Context::new());
        lower::region(&plan, arm.frontend_config(), &mut unit.func, &mut FunctionBuilderContext::new());
        size += unit.compile(&*arm, &mut ControlPlane::default()).unwrap().code_buffer().len();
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
