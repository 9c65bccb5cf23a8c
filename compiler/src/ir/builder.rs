//! Appends instructions to a function, folding and sharing them on the way.

use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;

use super::{Block, Dominators, Edge, Function, Inst, Op, Site, Terminator, Type, Value, Values, fold, verify};

/// Folding rules build further instructions, which fold in turn; this bounds the recursion.
const MAX_FOLD_DEPTH: u32 = 24;

pub struct Builder<'f> {
    pub function: &'f mut Function,
    pub block: Block,
    /// Set when an instruction was refused for its types, which only invalid input can cause.
    pub saw_wrong_types: bool,
    /// That of the effects that are built next.
    pub site: PackedOption<Site>,
    /// The latest instruction for each pure computation.
    computed: FxHashMap<(Op, Type, Values), (Value, Block)>,
    dominators: Option<&'f Dominators>,
    fold_depth: u32,
}

impl<'f> Builder<'f> {
    pub fn new(function: &'f mut Function, block: Block) -> Self {
        Self {
            function,
            block,
            saw_wrong_types: false,
            site: PackedOption::default(),
            computed: FxHashMap::default(),
            dominators: None,
            fold_depth: 0,
        }
    }

    /// Shares computations between blocks too. The blocks must be visited in the dominator tree's preorder.
    pub fn across_blocks(function: &'f mut Function, dominators: &'f Dominators) -> Self {
        Self { dominators: Some(dominators), ..Self::new(function, Function::ENTRY) }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    /// A pure instruction.
    pub fn op(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        if !verify::has_right_types(self.function, op, args, ty, 1) {
            self.saw_wrong_types = true;
            return self.function.undef(ty);
        }
        self.existing(op, args, ty).unwrap_or_else(|| {
            let inst = self.function.add_inst(op, args.into(), ty, 1);
            self.place(inst)
        })
    }

    /// An instruction that is neither folded nor shared, with `count` results.
    pub fn effect(&mut self, op: Op, args: &[Value], ty: Type, count: usize) -> Values {
        if !verify::has_right_types(self.function, op, args, ty, count) {
            self.saw_wrong_types = true;
            return (0..count).map(|_| self.function.undef(ty)).collect();
        }
        let inst = self.function.add_inst(op, args.into(), ty, count);
        self.function.insts[inst].site = self.site;
        self.function.blocks[self.block].insts.push(inst);
        self.function.insts[inst].results().collect()
    }

    /// An [opaque](Op::is_opaque) instruction, such as a call.
    pub fn call(&mut self, op: Op, args: &[Value], results: &[Type]) -> Values {
        let inst = self.function.add_mixed_inst(op, args.into(), results.iter().copied());
        self.function.blocks[self.block].insts.push(inst);
        self.function.insts[inst].results().collect()
    }

    /// A pure instruction, or an effect that is no call.
    pub fn any(&mut self, op: Op, args: &[Value], ty: Type, count: usize) -> Values {
        if op.is_pure() { Values::from_elem(self.op(op, args, ty), 1) } else { self.effect(op, args, ty, count) }
    }

    /// Takes the instructions of `block` out and passes each, its operands resolved, to `rewrite`. That returns
    /// the values that replace its results, or `None` to keep it. It may split the block. Returns whether any
    /// instruction was replaced.
    pub fn rewrite_block(&mut self, block: Block, mut rewrite: impl FnMut(&mut Self, Inst) -> Option<Values>) -> bool {
        self.block = block;
        let insts = std::mem::take(&mut self.function.blocks[block].insts);
        let mut terminator = std::mem::take(&mut self.function.blocks[block].terminator);
        let mut changed = false;
        for inst in insts {
            let args: Values = self.function.insts[inst].args.iter().map(|&arg| self.function.resolve(arg)).collect();
            self.function.insts[inst].args.clone_from(&args);
            let op = self.function.insts[inst].op;
            self.site = self.function.insts[inst].site;
            let replacement = rewrite(self, inst).or_else(|| {
                let existing = op.is_pure().then(|| self.existing(op, &args, self.function.result_type(inst)))??;
                Some(Values::from_elem(existing, 1))
            });
            match replacement {
                Some(values) => {
                    changed = true;
                    for (result, value) in self.function.insts[inst].results().zip(values) {
                        self.function.replace(result, value);
                    }
                }
                None if op.is_pure() => _ = self.place(inst),
                None => self.function.blocks[self.block].insts.push(inst),
            }
        }
        for operand in terminator.operands_mut() {
            *operand = self.function.resolve(*operand);
        }
        changed | self.terminate(terminator)
    }

    /// Ends the block, and returns whether a branch on a constant became a jump.
    pub fn terminate(&mut self, mut terminator: Terminator) -> bool {
        let decided = terminator.decide(self.function);
        self.function.blocks[self.block].terminator = terminator;
        decided
    }

    pub fn jump(&mut self, target: Block, args: &[Value]) {
        self.terminate(Terminator::jump(Edge::to(target, args)));
    }

    /// Builds both arms, and goes on after them with the values of the one that ran.
    pub fn if_else(&mut self, condition: Value, mut arm: impl FnMut(&mut Self, bool) -> Values) -> Values {
        if let Some(bits) = self.function.bits(condition) {
            return arm(self, bits != 0);
        }
        let [yes, no, merge] = [(); 3].map(|()| self.function.add_block());
        self.terminate(Terminator::branch(condition, Edge::to(yes, &[]), Edge::to(no, &[])));
        let mut values = Values::new();
        for block in [yes, no] {
            self.block = block;
            values = arm(self, block == yes);
            self.jump(merge, &values);
        }
        self.block = merge;
        values.iter().map(|&value| self.function.add_param(merge, self.function.ty(value))).collect()
    }

    pub fn if_then(&mut self, condition: Value, mut body: impl FnMut(&mut Self)) {
        self.if_else(condition, |builder, taken| {
            if taken {
                body(builder);
            }
            Values::new()
        });
    }

    /// Runs `body` on `start`, and again on the value that it returns for as long as the condition beside that
    /// holds. Returns the last such value.
    pub fn repeat(&mut self, start: Value, body: impl FnOnce(&mut Self, Value) -> (Value, Value)) -> Value {
        let [header, after] = [(); 2].map(|()| self.function.add_block());
        let current = self.function.add_param(header, self.ty(start));
        self.jump(header, &[start]);
        self.block = header;
        let (next, again) = body(self, current);
        self.terminate(Terminator::branch(again, Edge::to(header, &[next]), Edge::to(after, &[])));
        self.block = after;
        next
    }

    fn existing(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        if self.fold_depth < MAX_FOLD_DEPTH {
            self.fold_depth += 1;
            let folded = fold::fold(self, op, args, ty);
            self.fold_depth -= 1;
            if folded.is_some() {
                return folded;
            }
        }
        let &(value, block) = self.computed.get(&(op, ty, args.into()))?;
        (block == self.block || self.dominators.is_some_and(|tree| tree.dominates(block, self.block))).then_some(value)
    }

    fn place(&mut self, inst: Inst) -> Value {
        self.function.blocks[self.block].insts.push(inst);
        let data = &self.function.insts[inst];
        let result = data.results().next().expect("a pure instruction has a result");
        self.computed.insert((data.op, self.function.ty(result), data.args.clone()), (result, self.block));
        result
    }
}
