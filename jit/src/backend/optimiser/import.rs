//! From Cranelift IR to the graph.

use cranelift_codegen::{
    Context,
    entity::SecondaryMap,
    ir::{
        self, BlockCall, Function, Inst, InstructionData as Data, Opcode, Type,
        condcodes::{CondCode, FloatCC, IntCC},
        types::{F32, F64},
    },
};

use smallvec::SmallVec;

use super::{
    graph::{Block, BlockId, Graph, Node, Op, Value, Values},
    program::ARGUMENTS,
    simplify::Builder,
};
use crate::{
    Width::{self, Dword, Qword},
    backend::assembler::x64::{RAX, XMM0, vex},
    lower::Weights,
    semantics::condition::Condition,
    value::{Binary, Unary},
};

const SIGN: u64 = 1 << 63;
const DIFFERENT: u8 = Condition::EQUAL ^ 1;

struct Importer<'a> {
    unit: &'a Context,
    builder: Builder<'a>,
    values: SecondaryMap<ir::Value, Option<Value>>,
    blocks: SecondaryMap<ir::Block, BlockId>,
    /// What each parameter is that only ever gets one value.
    copies: Copies,
}

type Copies = SecondaryMap<ir::Value, Option<ir::Value>>;

fn original(copies: &Copies, value: ir::Value) -> ir::Value {
    std::iter::successors(Some(value), |&value| copies[value]).last().unwrap_or(value)
}

fn arguments(function: &Function, call: BlockCall) -> impl Iterator<Item = ir::Value> {
    call.args(&function.dfg.value_lists).filter_map(|argument| argument.as_value())
}

fn find_copies(function: &Function, order: &[ir::Block]) -> Copies {
    let (mut sources, mut copies) = (SecondaryMap::<_, Vec<_>>::new(), Copies::new());
    for inst in order.iter().filter_map(|&block| function.layout.last_inst(block)) {
        if let Data::Jump { destination, .. } = function.dfg.insts[inst] {
            let parameters = function.dfg.block_params(destination.block(&function.dfg.value_lists));
            parameters.iter().zip(arguments(function, destination)).for_each(|(&to, from)| sources[to].push(from));
        }
    }
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &parameter in order.iter().flat_map(|&block| function.dfg.block_params(block)) {
            let mut others =
                sources[parameter].iter().map(|&from| original(&copies, from)).filter(|&from| from != parameter);
            let only = others.next().filter(|&first| others.all(|other| other == first));
            if only.is_some() && copies[parameter].is_none() {
                (copies[parameter], has_changed) = (only, true);
            }
        }
    }
    copies
}

/// A vector's width means nothing.
fn width_of(kind: Type) -> Width {
    Width::of_bytes(kind.bytes().min(8) as u8)
}

fn condition_of(condition: IntCC) -> u8 {
    match condition {
        IntCC::Equal => Condition::EQUAL,
        IntCC::UnsignedLessThan => Condition::BELOW,
        IntCC::UnsignedLessThanOrEqual => Condition::BELOW_OR_EQUAL,
        IntCC::SignedLessThan => Condition::LESS,
        IntCC::SignedLessThanOrEqual => Condition::LESS_OR_EQUAL,
        _ => condition_of(condition.complement()) ^ 1,
    }
}

/// Gives nothing for a function with an instruction that is not known here. The unit's flow graph must be up to date.
pub(super) fn import(unit: &Context, weights: &Weights) -> Option<Graph> {
    let (function, order): (_, Vec<_>) = (&unit.func, unit.domtree.cfg_rpo().copied().collect());
    let (builder, copies) = (Builder::new(&unit.domtree, order[0]), find_copies(function, &order));
    let mut importer = Importer { unit, builder, values: SecondaryMap::new(), blocks: SecondaryMap::new(), copies };
    let mut known = SecondaryMap::<_, u64>::new();
    for &block in &order {
        known[block] = match weights[block] {
            0 if function.layout.is_cold(block) => 0,
            0 => unit.cfg.pred_iter(block).map(|from| known[from.block]).max().unwrap_or(1),
            weight => weight.into(),
        };
        importer.blocks[block] = importer.new_block(known[block]);
    }
    for (&parameter, register) in function.dfg.block_params(order[0]).iter().zip(ARGUMENTS) {
        importer.values[parameter] = Some(importer.builder.integer(Op::Output(register), Qword, &[], u64::MAX));
    }
    order.into_iter().try_for_each(|block| importer.block(block))?;
    importer.builder.graph.prune();
    Some(importer.builder.graph)
}

impl Importer<'_> {
    fn new_block(&mut self, weight: u64) -> BlockId {
        self.builder.graph.blocks.push(Block {
            weight,
            parameters: Vec::new(),
            steps: Vec::new(),
            successors: SmallVec::new(),
        });
        self.builder.graph.blocks.len() - 1
    }

    fn kind(&self, value: ir::Value) -> Type {
        self.unit.func.dfg.value_type(value)
    }

    fn block(&mut self, block: ir::Block) -> Option<()> {
        let (function, id) = (&self.unit.func, self.blocks[block]);
        self.builder.block = (id, block);
        self.builder.graph.order.push(id);
        for &parameter in function.dfg.block_params(block) {
            if self.copies[parameter].is_none() && self.values[parameter].is_none() {
                let (width, is_float) = (width_of(self.kind(parameter)), !self.kind(parameter).is_int());
                let node = Node { op: Op::Parameter, width, is_float, inputs: Values::new() };
                let value = self.builder.detached(node, width.mask());
                self.builder.graph.blocks[id].parameters.push(value);
                self.values[parameter] = Some(value);
            }
        }
        for inst in function.layout.block_insts(block) {
            let inputs = function.dfg.inst_args(inst).iter().map(|&input| self.value(input));
            let inputs: Values = inputs.collect::<Option<_>>()?;
            match function.dfg.inst_results(inst).first() {
                Some(&result) => self.values[result] = Some(self.operation(inst, &inputs, self.kind(result))?),
                None => self.effect(inst, inputs)?,
            }
        }
        Some(())
    }

    fn value(&self, value: ir::Value) -> Option<Value> {
        self.values[original(&self.copies, value)]
    }

    /// The block that a branch leads to, which is one of its own if there are other ways to its target.
    fn arm(&mut self, call: BlockCall) -> Option<BlockId> {
        let (pool, from) = (&self.unit.func.dfg.value_lists, self.builder.block.0);
        let (target, blocks) = (self.blocks[call.block(pool)], &self.builder.graph.blocks);
        if call.len(pool) > 0 || self.unit.cfg.pred_iter(call.block(pool)).count() == 1 {
            return (call.len(pool) == 0).then_some(target);
        }
        let arm = self.new_block(blocks[from].weight.min(blocks[target].weight));
        let jump =
            self.builder.detached(Node { op: Op::Jump, width: Qword, is_float: false, inputs: Values::new() }, 0);
        let graph = &mut self.builder.graph;
        graph.blocks[arm].steps.push(jump);
        graph.blocks[arm].successors.push(target);
        graph.order.push(arm);
        Some(arm)
    }

    /// A value that is 1 where an instruction's first input is not 0, and otherwise 0.
    fn test(&mut self, inst: Inst, input: Value) -> Option<Value> {
        let (width, zero) = (width_of(self.kind(self.unit.func.dfg.inst_args(inst)[0])), self.builder.constant(0));
        Some(match self.builder.graph.constant(input) {
            Some(number) => self.builder.constant((number != 0).into()),
            None => self.builder.compare(DIFFERENT, width, input, zero),
        })
    }

    fn effect(&mut self, inst: Inst, mut inputs: Values) -> Option<()> {
        let (function, mut width) = (&self.unit.func, Qword);
        let mut successors = SmallVec::new();
        let op = match function.dfg.insts[inst] {
            Data::Store { opcode: Opcode::Store, args, offset, .. } if self.kind(args[0]).is_vector() => {
                inputs.reverse();
                Op::StoreVector(offset.into())
            }
            Data::Store { opcode: Opcode::Store, args, offset, .. } => {
                width = width_of(self.kind(args[0]));
                let value = self.builder.low(inputs[0], width.mask());
                let node = &self.builder.graph.nodes[value];
                let is_float = node.op == Op::BitsOfFloat && node.width == width;
                inputs = [inputs[1], if is_float { node.inputs[0] } else { value }][..].into();
                Op::Store(offset.into())
            }
            Data::Jump { destination, .. } => {
                let target = destination.block(&function.dfg.value_lists);
                let pairs = function.dfg.block_params(target).iter().zip(arguments(function, destination));
                let kept = pairs.filter(|&(&parameter, _)| self.copies[parameter].is_none());
                inputs = kept.map(|(_, argument)| self.value(argument)).collect::<Option<_>>()?;
                successors.push(self.blocks[target]);
                Op::Jump
            }
            Data::Brif { blocks, .. } => {
                inputs[0] = self.test(inst, inputs[0])?;
                successors.extend([self.arm(blocks[0])?, self.arm(blocks[1])?]);
                Op::Branch
            }
            Data::BranchTable { table, .. } => {
                let (table, mut arms) = (&function.dfg.jump_tables[table], SecondaryMap::<_, Option<BlockId>>::new());
                for &call in table.as_slice().iter().chain([&table.default_block()]) {
                    let arm = &mut arms[call.block(&function.dfg.value_lists)];
                    *arm = arm.or_else(|| self.arm(call));
                    successors.push((*arm)?);
                }
                Op::Table
            }
            Data::CallIndirect { opcode: Opcode::CallIndirect, .. } => Op::Call,
            Data::MultiAry { opcode: Opcode::Return, .. } => Op::Return,
            _ => return None,
        };
        self.builder.integer(op, width, &inputs, 0);
        self.builder.graph.blocks[self.builder.block.0].successors = successors;
        Some(())
    }

    fn operation(&mut self, inst: Inst, inputs: &[Value], kind: Type) -> Option<Value> {
        let (data, width) = (self.unit.func.dfg.insts[inst], width_of(kind));
        let source = self.unit.func.dfg.inst_args(inst).first().map_or(kind, |&first| self.kind(first));
        let (from, builder) = (width_of(source), &mut self.builder);
        let is_arithmetic =
            matches!(data.opcode(), Opcode::Fadd | Opcode::Fsub | Opcode::Fmul | Opcode::Fdiv | Opcode::Sqrt);
        if kind.is_vector() || source.is_vector() || kind == F32 && is_arithmetic {
            builder.graph.has_vectors = true;
            return builder.vector_operation(&self.unit.func.dfg, data, (source, kind), inputs);
        }
        Some(match (data, inputs) {
            (Data::UnaryImm { imm, .. }, _) => builder.constant(imm.bits() as u64 & width.mask()),
            (Data::UnaryIeee64 { imm, .. }, _) => builder.float(Op::Constant(imm.bits()), Qword, &[]),
            (Data::Load { opcode: Opcode::Load, offset, .. }, _) if kind != F32 => {
                let (op, is_float) = (Op::Load(offset.into()), kind.is_float());
                builder.add(Node { op, width, is_float, inputs: inputs.into() }, width.mask())
            }
            (Data::CallIndirect { .. }, _) if let Some(answer) = builder.inline_x87(inputs) => answer,
            (Data::CallIndirect { .. }, _) => {
                builder.integer(Op::Call, Qword, inputs, 0);
                if kind.is_float() {
                    builder.float(Op::Output(XMM0), width, &[])
                } else {
                    let whole = builder.integer(Op::Output(RAX), Qword, &[], u64::MAX);
                    builder.mask(whole, width.mask())
                }
            }
            (Data::IntCompare { cond, .. }, &[a, b]) if builder.graph.constant(a).is_some() => {
                builder.compare(condition_of(cond.swap_args()), from, b, a)
            }
            (Data::IntCompare { cond, .. }, &[a, b]) => builder.compare(condition_of(cond), from, a, b),
            (Data::FloatCompare { cond, .. }, &[a, b]) if source == F64 => {
                let (opposite, inputs) = match cond {
                    FloatCC::LessThan => (Condition::BELOW_OR_EQUAL, [b, a]),
                    FloatCC::GreaterThan => (Condition::BELOW_OR_EQUAL, [a, b]),
                    FloatCC::GreaterThanOrEqual => (Condition::BELOW, [a, b]),
                    FloatCC::Ordered => (Condition::PARITY, [a, b]),
                    _ => return None,
                };
                builder.integer(Op::Compare(opposite ^ 1), Qword, &inputs, 1)
            }
            (Data::Ternary { opcode: Opcode::Select, .. }, &[test, yes, no]) => {
                let test = self.test(inst, test)?;
                self.builder.select(test, yes, no)
            }
            _ if kind.is_int() && source.is_int() => integer_operation(builder, data.opcode(), from, width, inputs)?,
            _ => float_operation(builder, data.opcode(), (source, kind), inputs)?,
        })
    }
}

fn integer_operation(builder: &mut Builder, opcode: Opcode, from: Width, to: Width, inputs: &[Value]) -> Option<Value> {
    use Opcode::*;
    let op = match opcode {
        Uextend => return Some(inputs[0]),
        Sextend => return Some(builder.sign_extend(from, to, inputs[0])),
        Ireduce => return Some(builder.mask(inputs[0], to.mask())),
        Clz => return Some(builder.unary(Unary::LeadingZeros, to, inputs[0])),
        Ctz => return Some(builder.unary(Unary::TrailingZeros, to, inputs[0])),
        Popcnt => return Some(builder.unary(Unary::CountOnes, to, inputs[0])),
        Bswap => return Some(builder.unary(Unary::SwapBytes, to, inputs[0])),
        Iadd => Binary::Add,
        Isub => Binary::Sub,
        Imul => Binary::Mul,
        Udiv => Binary::Div,
        Sdiv if to >= Dword => Binary::SignedDiv,
        Band => Binary::And,
        Bor => Binary::Or,
        Bxor => Binary::Xor,
        Ishl => Binary::Shl,
        Ushr => Binary::Shr,
        Sshr => Binary::Sar,
        Rotl => Binary::Rol,
        Rotr => Binary::Ror,
        _ => return None,
    };
    Some(builder.binary(op, to, inputs[0], inputs[1]))
}

fn float_operation(builder: &mut Builder, opcode: Opcode, (from, to): (Type, Type), inputs: &[Value]) -> Option<Value> {
    use Opcode::*;
    /// With this in its immediate, ROUNDSD reports no loss of precision.
    const QUIET: u8 = 8;
    let (a, b, width) = (*inputs.first()?, *inputs.last()?, width_of(from));
    let mut constant = |bits| builder.float(Op::Constant(bits), Qword, &[]);
    let (instruction, inputs) = match (opcode, from, to) {
        (Fadd, F64, _) => (vex::ADDSD, [a, b]),
        (Fsub, F64, _) => (vex::SUBSD, [a, b]),
        (Fmul, F64, _) => (vex::MULSD, [a, b]),
        (Fdiv, F64, _) => (vex::DIVSD, [a, b]),
        (Sqrt, F64, _) => (vex::SQRTSD, [a, a]),
        (Fneg, F64, _) => (vex::XORPD, [a, constant(SIGN)]),
        (Fabs, F64, _) => (vex::ANDPD, [a, constant(!SIGN)]),
        (Nearest, F64, _) => (vex::ROUNDSD.with(QUIET), [a, a]),
        (Floor, F64, _) => (vex::ROUNDSD.with(QUIET | 1), [a, a]),
        (Ceil, F64, _) => (vex::ROUNDSD.with(QUIET | 2), [a, a]),
        (Trunc, F64, _) => (vex::ROUNDSD.with(QUIET | 3), [a, a]),
        (Fpromote, F32, F64) => (vex::CVTSS2SD, [a, a]),
        (Fdemote, F64, F32) => (vex::CVTSD2SS, [a, a]),
        // The rest of its result comes from the first input, which must not be one that it would have to wait for.
        (FcvtFromSint, _, F64) if width >= Dword => (vex::CVTSI2SD.of(width), [constant(0), a]),
        (Bitcast, F32 | F64, _) => return Some(builder.integer(Op::BitsOfFloat, width, &[a], width.mask())),
        (Bitcast, ..) => {
            let (bits, nodes) = (builder.low(a, width.mask()), &builder.graph.nodes);
            let is_undone = nodes[bits].op == Op::BitsOfFloat && nodes[bits].width == width;
            let op = Op::Vex(vex::FROM_BITS.of(width));
            return Some(if is_undone { nodes[bits].inputs[0] } else { builder.float(op, width, &[bits]) });
        }
        _ => return None,
    };
    Some(builder.float(Op::Vex(instruction), width, &inputs))
}
