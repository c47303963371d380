//! Building the graph, with each value made once and in its simplest form.
//!
//! An integer that is given or taken here is zero-extended from its width. The masks that see to that are then looked
//! through by whatever reads only the low bits, so that `add al, bl` comes out as one instruction.

use cranelift_codegen::{dominator_tree::DominatorTree, ir};
use rustc_hash::FxHashMap;

use super::graph::{BlockId, Graph, Node, Op, Value};
use crate::{
    Width::{self, Byte, Dword, Qword, Word},
    backend::assembler::x64::{RAX, RDX, Vex, vex},
    semantics::condition::Condition,
    value::{
        Alu as _,
        Binary::{self, *},
        Int, Numbers, Unary, Value as _,
    },
};

pub(super) struct Builder<'a> {
    pub graph: Graph,
    /// The block that is being filled, and the one that it comes from.
    pub block: (BlockId, ir::Block),
    dominators: &'a DominatorTree,
    known: FxHashMap<Node, (Value, ir::Block)>,
    /// By quotient: the dividend, the divisor and the remainder.
    divisions: FxHashMap<Value, [Value; 3]>,
}

/// All the bits of a number that is no greater.
fn up_to(greatest: u64) -> u64 {
    u64::MAX.unbounded_shr(greatest.leading_zeros())
}

impl<'a> Builder<'a> {
    pub fn new(dominators: &'a DominatorTree, entry: ir::Block) -> Self {
        let (known, divisions) = Default::default();
        Self { graph: Graph::default(), block: (0, entry), dominators, known, divisions }
    }

    fn bits(&self, value: Value) -> u64 {
        self.graph.bits[value]
    }

    /// A node that belongs to no block yet.
    pub fn detached(&mut self, node: Node, bits: u64) -> Value {
        self.graph.nodes.push(node);
        self.graph.bits.push(bits);
        Value::new(self.graph.nodes.len() - 1)
    }

    pub fn add(&mut self, node: Node, bits: u64) -> Value {
        let (is_constant, (block, origin)) = (matches!(node.op, Op::Constant(_)), self.block);
        if node.op.is_pure() {
            match self.known.get(&node) {
                Some(&(value, home)) if is_constant || self.dominators.block_dominates(home, origin) => return value,
                _ => _ = self.known.insert(node.clone(), (Value::new(self.graph.nodes.len()), origin)),
            }
        }
        let value = self.detached(node, bits);
        self.graph.blocks[block].steps.extend((!is_constant).then_some(value));
        value
    }

    pub fn integer(&mut self, op: Op, width: Width, inputs: &[Value], bits: u64) -> Value {
        self.add(Node { op, width, is_float: false, inputs: inputs.into() }, bits)
    }

    pub fn float(&mut self, op: Op, width: Width, inputs: &[Value]) -> Value {
        self.add(Node { op, width, is_float: true, inputs: inputs.into() }, u64::MAX)
    }

    pub fn constant(&mut self, number: u64) -> Value {
        self.integer(Op::Constant(number), Qword, &[], number)
    }

    /// The earliest value that has the same bits within `mask`, which is some number of low ones.
    pub fn low(&self, mut value: Value, mask: u64) -> Value {
        loop {
            let (Node { op, width, inputs, .. }, constant) = (&self.graph.nodes[value], |at| self.graph.constant(at));
            let is_whole = mask & !width.mask() == 0;
            value = match *op {
                Op::Binary(And) if constant(inputs[1]).is_some_and(|kept| self.bits(inputs[0]) & mask & !kept == 0) => {
                    inputs[0]
                }
                Op::Binary(Or) if is_whole && self.bits(inputs[0]) & mask == 0 => inputs[1],
                Op::Merge if is_whole => inputs[1],
                Op::SignExtend(from) if mask & !from.mask() == 0 => inputs[0],
                _ => return value,
            }
        }
    }

    /// The earliest value that has the same bits above `width`.
    fn high(&self, value: Value, width: Width) -> Value {
        match &self.graph.nodes[value] {
            Node { op: Op::Binary(_) | Op::Merge, width: own, inputs, .. } if *own <= width => {
                self.high(inputs[0], width)
            }
            _ => value,
        }
    }

    pub fn mask(&mut self, a: Value, mask: u64) -> Value {
        let a = self.low(a, up_to(mask));
        let bits = self.bits(a) & mask;
        if bits == 0 || self.graph.constant(a).is_some() {
            self.constant(bits)
        } else if bits == self.bits(a) {
            a
        } else if let Some((whole, kept)) = self.graph.with_constant(a, And) {
            self.mask(whole, kept & mask)
        } else {
            let inputs = [a, self.constant(mask)];
            self.integer(Op::Binary(And), if mask > Dword.mask() { Qword } else { Dword }, &inputs, bits)
        }
    }

    fn merge(&mut self, width: Width, a: Value, b: Value) -> Value {
        let b = self.low(b, width.mask());
        if self.high(a, width) == self.high(b, width) {
            return b;
        }
        self.integer(Op::Merge, width, &[a, b], self.bits(a) & !width.mask() | self.bits(b) & width.mask())
    }

    /// `a | b`, if that puts a byte or a word into a register.
    fn insertion(&mut self, a: Value, b: Value) -> Option<Value> {
        let width = [Byte, Word].into_iter().rfind(|width| self.bits(a) & width.mask() == 0)?;
        if self.bits(b) > width.mask() {
            return None;
        }
        if let Some((whole, kept)) = self.graph.with_constant(a, And) {
            let kept = kept | width.mask();
            if kept == up_to(kept) || self.bits(whole) & !kept == 0 {
                let merged = self.merge(width, whole, b);
                return Some(self.mask(merged, kept));
            }
        }
        (self.low(b, width.mask()) != b).then(|| self.merge(width, a, b))
    }

    pub fn binary(&mut self, op: Binary, width: Width, a: Value, b: Value) -> Value {
        let known = [a, b].map(|value| self.graph.constant(value).map(|bits| Int::constant(width, bits)));
        match (op, known[0], known[1].map(|number| number.bits)) {
            (_, Some(a), Some(b)) => self.constant(Numbers.binary(op, a, Int::constant(width, b)).bits),
            (Add | Mul | And | Or | Xor, Some(_), _) => self.binary(op, width, b, a),
            (Add | Or | Xor, _, Some(0)) => a,
            (Sub, _, Some(b)) => {
                let opposite = self.constant(b.wrapping_neg() & width.mask());
                self.binary(Add, width, a, opposite)
            }
            (And, _, Some(b)) => self.mask(a, b),
            (Div | SignedDiv, ..) => self.divide(op, width, a, b),
            (Shl | Shr | Sar | Rol | Ror, _, Some(count)) => self.shift(op, width, a, count as u32 % width.bits()),
            (Shl | Shr | Sar, ..) => self.shift_by_value(op, width, a, b),
            (Mul, _, Some(b)) if b.is_power_of_two() => self.shift(Shl, width, a, b.ilog2()),
            (Or, ..) if let Some(merged) = self.insertion(a, b).or_else(|| self.insertion(b, a)) => merged,
            (Sub, ..) if let Some(remainder) = self.remainder(width, a, b) => self.mask(remainder, width.mask()),
            _ => self.operate(op, width, a, b),
        }
    }

    /// With one instruction, and a mask.
    fn operate(&mut self, op: Binary, width: Width, a: Value, b: Value) -> Value {
        let mask = width.mask();
        let (a, b) = (if op == Shr && width < Dword { a } else { self.low(a, mask) }, self.low(b, mask));
        let (x, y) = (self.bits(a) & mask, self.bits(b) & mask);
        // A shift's count is a constant, and so its bits are its value.
        let exact = match op {
            Add => up_to(x.saturating_add(y)),
            Mul => up_to(x.saturating_mul(y)),
            And => x & y,
            Or | Xor => x | y,
            Shl if x.leading_zeros() >= y as u32 => x << y,
            Shl => x << y | !(u64::MAX >> 1),
            Shr => x >> y,
            _ => u64::MAX,
        };
        let is_clean = (self.bits(a) | self.bits(b) | exact) <= mask;
        let (own, bits) = match op {
            _ if width >= Dword || is_clean => (width.max(Dword), exact & mask),
            Mul => (Dword, Dword.mask()),
            _ => (width, self.bits(a) & !mask | exact & mask),
        };
        let result = self.integer(Op::Binary(op), own, &[a, b], bits);
        self.mask(result, mask)
    }

    fn shift(&mut self, op: Binary, width: Width, a: Value, count: u32) -> Value {
        match self.graph.with_constant(a, Shr) {
            _ if count == 0 => a,
            Some((whole, other)) if op == Shl && other == count.into() => {
                self.mask(whole, up_to(self.bits(a)) << count & width.mask())
            }
            _ if matches!(op, Rol | Ror) && width >= Dword => {
                let right = if op == Ror { count } else { width.bits() - count };
                let inputs = [self.low(a, width.mask())];
                self.integer(Op::Vex(vex::RORX.of(width).with(right as u8)), width, &inputs, width.mask())
            }
            _ => {
                let count = self.constant(count.into());
                self.operate(op, width, a, count)
            }
        }
    }

    fn shift_by_value(&mut self, op: Binary, width: Width, a: Value, count: Value) -> Value {
        let (own, most) = (width.max(Dword), u64::from(width.bits() - 1));
        let count = if width == own { self.low(count, most) } else { self.mask(count, most) };
        let (shift, a, bits): (Vex, _, _) = match op {
            Shl => (vex::SHLX, self.low(a, width.mask()), own.mask()),
            Shr => (vex::SHRX, self.low(a, own.mask()), up_to(self.bits(a))),
            _ => (vex::SARX, self.sign_extend(width, own, a), own.mask()),
        };
        let result = self.integer(Op::Vex(shift.of(own)), own, &[count, a], bits);
        self.mask(result, width.mask())
    }

    /// A byte or a word, which must be unsigned, is divided as a doubleword.
    fn divide(&mut self, op: Binary, width: Width, a: Value, b: Value) -> Value {
        let (greatest, is_signed) = (u128::from(self.bits(a)), op == SignedDiv);
        if let Some(divisor) = self.graph.constant(b).filter(|&divisor| divisor > 0 && !is_signed).map(u128::from) {
            // A reciprocal, rounded up, will do if its error never adds up to a whole unit.
            let reciprocal = |shift: u32| (1_u128 << shift).div_ceil(divisor);
            let is_exact = |&shift: &u32| (reciprocal(shift) * divisor - (1 << shift)) * greatest < 1 << shift;
            if let Some(shift) = (0..64).find(is_exact).filter(|&shift| (reciprocal(shift) * greatest) >> 64 == 0) {
                let factor = self.constant(reciprocal(shift) as u64);
                let product = self.binary(Mul, Qword, a, factor);
                return self.shift(Shr, Qword, product, shift);
            }
        }
        let width = if !is_signed && (self.bits(a) | self.bits(b)) <= Dword.mask() { Dword } else { width };
        let inputs = [a, b].map(|input| self.low(input, width.mask()));
        self.integer(Op::Divide { is_signed }, width, &inputs, 0);
        let [quotient, remainder] = [(RAX, a), (RDX, b)].map(|(register, bound)| {
            let bits = if is_signed { width.mask() } else { up_to(self.bits(bound)) };
            self.integer(Op::Output(register), width, &[], bits)
        });
        self.divisions.insert(quotient, [a, b, remainder]);
        quotient
    }

    /// A value whose low part is `a - b`, if `b` is `a`'s quotient times its divisor.
    fn remainder(&self, width: Width, a: Value, b: Value) -> Option<Value> {
        let low = |value| self.low(value, width.mask());
        let (quotient, factor) = self.graph.operands(low(b), Mul)?;
        let [dividend, divisor, remainder] = *self.divisions.get(&quotient)?;
        let is_whole = self.graph.nodes[low(b)].width >= width && self.graph.nodes[quotient].width >= width;
        (is_whole && low(dividend) == low(a) && low(divisor) == low(factor)).then_some(remainder)
    }

    pub fn unary(&mut self, op: Unary, width: Width, a: Value) -> Value {
        let (own, counted) = (width.max(Dword), up_to(width.bits().into()));
        match op {
            Unary::SwapBytes if width < Dword => self.shift(Binary::Rol, width, a, 8 % width.bits()),
            Unary::SwapBytes => self.integer(Op::Unary(op), own, &[a], own.mask()),
            Unary::LeadingZeros => {
                let zeros = self.integer(Op::Unary(op), own, &[a], up_to(own.bits().into()));
                let excess = self.constant((own.bits() - width.bits()).into());
                let zeros = self.binary(Sub, own, zeros, excess);
                self.mask(zeros, counted)
            }
            Unary::TrailingZeros => {
                let stop = self.constant(width.mask().wrapping_add(1) & own.mask());
                let stopped = self.binary(Or, own, a, stop);
                self.integer(Op::Unary(op), own, &[stopped], counted)
            }
            Unary::CountOnes => self.integer(Op::Unary(op), own, &[a], counted),
        }
    }

    pub fn sign_extend(&mut self, from: Width, to: Width, a: Value) -> Value {
        match self.graph.constant(a) {
            _ if from == to || self.bits(a) >> (from.bits() - 1) == 0 => a,
            Some(bits) => self.constant(Int::constant(from, bits).signed() as u64 & to.mask()),
            None => {
                let (own, inputs) = (to.max(Dword), [self.low(a, from.mask())]);
                let extended = self.integer(Op::SignExtend(from), own, &inputs, own.mask());
                self.mask(extended, to.mask())
            }
        }
    }

    pub fn compare(&mut self, condition: u8, width: Width, a: Value, b: Value) -> Value {
        if let (Condition::EQUAL, Some(a), Some(b)) =
            (Condition(condition).test(), self.graph.constant(a), self.graph.constant(b))
        {
            return self.constant(((a == b) != Condition(condition).is_negated()).into());
        }
        let (first, test) = (self.low(a, width.mask()), Condition(condition).test());
        if test == Condition::EQUAL && self.bits(a).is_power_of_two() && self.graph.constant(b) == Some(self.bits(a)) {
            let zero = self.constant(0);
            return self.compare(condition ^ 1, width, a, zero);
        }
        if self.graph.constant(b) == Some(0) && matches!(test, Condition::EQUAL | Condition::LESS) {
            let node = self.graph.nodes[first].clone();
            match node.op {
                _ if condition == Condition::EQUAL ^ 1 && self.bits(a) <= 1 => return a,
                Op::Compare(own) if condition == Condition::EQUAL => {
                    return self.add(Node { op: Op::Compare(own ^ 1), ..node }, 1);
                }
                Op::SignExtend(from) if node.width >= width => {
                    return self.integer(Op::Compare(condition), from, &[node.inputs[0], b], 1);
                }
                _ => {}
            }
        }
        self.integer(Op::Compare(condition), width, &[first, self.low(b, width.mask())], 1)
    }

    pub fn select(&mut self, test: Value, yes: Value, no: Value) -> Value {
        match self.graph.constant(test) {
            Some(0) => no,
            None if yes != no => {
                let (is_float, inputs) = (self.graph.nodes[yes].is_float, [test, yes, no][..].into());
                self.add(Node { op: Op::Select, width: Qword, is_float, inputs }, self.bits(yes) | self.bits(no))
            }
            _ => yes,
        }
    }
}
