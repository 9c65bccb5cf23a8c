//! Copies a region of blocks, folding as it goes. Inlining and unrolling both rest on this.

use rustc_hash::FxHashMap;

use crate::ir::{Base, Block, Builder, Callee, Def, Edge, Exit, Function, Op, Slot, Terminator, Type, Value, Values};

/// The body to copy in the place of a call, and whether the calls in that body are put to the same question.
pub type Expansions<'a> = &'a dyn Fn(Callee) -> Option<(&'a Function, bool)>;

/// Inlines a call, and returns its results unless it never returns.
pub fn inline_call(builder: &mut Builder, callee: &Function, args: &[Value]) -> Option<Values> {
    Copier::new(callee, &|_| None).copy_body(builder, args, true)
}

/// Copies one iteration of a loop, and returns what its back edges pass unless none is left. `snapshot` is the
/// builder's function as it was; the loop's values must not be used outside it.
pub fn copy_iteration(
    builder: &mut Builder,
    snapshot: &Function,
    header: Block,
    in_loop: &dyn Fn(Block) -> bool,
    args: &[Value],
) -> Option<Values> {
    Copier { region: Some(in_loop), ..Copier::new(snapshot, &|_| None) }.copy(builder, header, args)
}

/// The same function without its garbage.
pub fn compacted(function: &Function) -> Function {
    expanded(function, &|_| None)
}

/// The same function with calls inlined, to any depth, in one sweep.
pub fn expanded<'a>(function: &'a Function, expansions: Expansions<'a>) -> Function {
    let (mut copy, params) = Function::callee(&function.name, &function.param_types(), &function.returns);
    (copy.inlining, copy.is_callee) = (function.inlining, function.is_callee);
    let mut builder = Builder::new(&mut copy, Function::ENTRY);
    if let Some(results) = Copier::new(function, expansions).copy_body(&mut builder, &params, false) {
        builder.terminate(Terminator::returning(results));
    }
    copy
}

struct Copier<'a> {
    source: &'a Function,
    /// The blocks to copy, when they come from the builder's own function.
    region: Option<&'a dyn Fn(Block) -> bool>,
    expansions: Expansions<'a>,
    values: FxHashMap<Value, Value>,
    slots: FxHashMap<Slot, Slot>,
}

impl<'a> Copier<'a> {
    fn new(source: &'a Function, expansions: Expansions<'a>) -> Self {
        Self { source, region: None, expansions, values: FxHashMap::default(), slots: FxHashMap::default() }
    }

    /// `is_call` says that the source's own variables end with the copy.
    fn copy_body(mut self, builder: &mut Builder, args: &[Value], is_call: bool) -> Option<Values> {
        let first = builder.function.frame_count;
        builder.function.frame_count += self.source.frame_count + u32::from(is_call);
        let results = self.copy(builder, Function::ENTRY, args);
        let own = is_call.then_some(first..builder.function.frame_count);
        for (slot, copy) in self.slots {
            let inherited = self.source.frames[slot].as_ref().map(|frames| first + frames.start..first + frames.end);
            builder.function.frames[copy] = inherited.or(own.clone());
        }
        results
    }

    fn copy(&mut self, builder: &mut Builder, start: Block, args: &[Value]) -> Option<Values> {
        self.values.extend(self.source.blocks[start].params.iter().copied().zip(args.iter().copied()));
        let mut copies: FxHashMap<Block, Block> = FxHashMap::default();
        // Blocks are copied as edges reach them, so definitions come before their uses.
        let mut reached = vec![(start, builder.block)];
        let mut ends = Vec::new();
        while let Some((block, copy)) = reached.pop() {
            builder.block = copy;
            let mut terminator = self.copy_contents(builder, block);
            if terminator.exit == Exit::Return {
                ends.push((builder.block, terminator.args));
                continue;
            }
            for edge in &mut terminator.edges {
                if edge.target == start {
                    edge.target = builder.function.add_block();
                    ends.push((edge.target, std::mem::take(&mut edge.args)));
                } else if self.region.is_none_or(|in_region| in_region(edge.target)) {
                    edge.target = *copies.entry(edge.target).or_insert_with(|| {
                        let copy = self.add_block_like(builder.function, edge.target);
                        reached.push((edge.target, copy));
                        copy
                    });
                }
            }
            builder.terminate(terminator);
        }
        join(builder, ends)
    }

    fn add_block_like(&mut self, function: &mut Function, block: Block) -> Block {
        let copy = function.add_block();
        function.blocks[copy].unroll = self.source.blocks[block].unroll;
        for &param in &self.source.blocks[block].params {
            self.values.insert(param, function.add_param(copy, self.source.ty(param)));
        }
        copy
    }

    /// Returns the terminator with its operands copied, and only the edges that can be taken.
    fn copy_contents(&mut self, builder: &mut Builder, block: Block) -> Terminator {
        for &inst in &self.source.blocks[block].insts {
            let data = &self.source.insts[inst];
            builder.site = data.site;
            let args: Values = data.args.iter().map(|&arg| self.value(builder.function, arg)).collect();
            let results = if data.op.is_opaque() {
                self.call(builder, data.op, &args, &self.source.types(data.results()))
            } else {
                builder.any(data.op, &args, self.source.result_type(inst), data.results().len())
            };
            self.values.extend(data.results().zip(results));
        }
        let mut terminator = self.source.blocks[block].terminator.clone();
        for operand in terminator.operands_mut() {
            *operand = self.value(builder.function, *operand);
        }
        terminator.decide(builder.function);
        terminator
    }

    fn call(&self, builder: &mut Builder, op: Op, args: &[Value], results: &[Type]) -> Values {
        let expansion = if let Op::Call(callee) = op { (self.expansions)(callee) } else { None };
        let Some((body, goes_deeper)) = expansion else { return builder.call(op, args, results) };
        let copier = if goes_deeper { Copier::new(body, self.expansions) } else { Copier::new(body, &|_| None) };
        let returned = copier.copy_body(builder, args, true);
        returned.unwrap_or_else(|| results.iter().map(|&ty| builder.function.undef(ty)).collect())
    }

    fn value(&mut self, function: &mut Function, value: Value) -> Value {
        match self.source.def(value) {
            Def::Result(_) | Def::Param(_) => self.values.get(&value).copied().unwrap_or(value),
            _ if self.region.is_some() => value,
            Def::Address(Base::Slot(slot), offset) => {
                let copy = *self.slots.entry(slot).or_insert_with(|| function.slots.push(self.source.slots[slot]));
                function.address(Base::Slot(copy), offset)
            }
            def => function.placeless(self.source.ty(value), def),
        }
    }
}

/// Leads the unfinished blocks into one, where the builder goes on.
fn join(builder: &mut Builder, mut ends: Vec<(Block, Values)>) -> Option<Values> {
    if let [(block, _)] = ends[..] {
        builder.block = block;
        return ends.pop().map(|(_, values)| values);
    }
    let merge = builder.function.add_block();
    builder.block = merge;
    let first = &ends.first()?.1;
    let differing: Vec<usize> = (0..first.len()).filter(|&at| ends.iter().any(|end| end.1[at] != first[at])).collect();
    let mut results = first.clone();
    for &at in &differing {
        results[at] = builder.function.add_param(merge, builder.ty(first[at]));
    }
    for (block, values) in &ends {
        let args = differing.iter().map(|&at| values[at]).collect();
        builder.function.blocks[*block].terminator = Terminator::jump(Edge { target: merge, args });
    }
    Some(results)
}
