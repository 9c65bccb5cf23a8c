//! Simplifies divisions, masks and tests of numbers that are known to be small, as local ids and loop counters are.
//! Generated kernels are full of these, and what is left of them holds registers from one barrier to the next.

use cranelift_entity::SecondaryMap;

use super::rewrite_all;
use crate::Result;
use crate::analysis::{Loop, Loops, greatest_given};
use crate::ir::{Builder, Cfg, Dominators, Exit, Function, Inst, IntOp, IntTest, Op, Type, Value, Values};

/// The greatest that each integer can be, without a sign.
#[derive(Default)]
struct Bounds(SecondaryMap<Value, Option<u64>>);

impl Bounds {
    fn of(&self, function: &Function, value: Value) -> u64 {
        function.bits(value).or(self.0[value]).unwrap_or(function.ty(value).mask())
    }

    fn find(function: &Function, local_size: [u32; 3]) -> Result<Self> {
        let (cfg, mut bounds) = (Cfg::new(function), Bounds::default());
        let loops = Loops::new(function, &cfg, &Dominators::new(&cfg))?;
        for &block in &cfg.order {
            for (index, &param) in function.blocks[block].params.iter().enumerate() {
                let merged =
                    cfg.edges_into(function, block).map(|(_, edge)| bounds.of(function, edge.args[index])).max();
                let counted =
                    loops.headed_by(block).and_then(|found| bounds.of_counter(function, &cfg, &loops, found, index));
                bounds.0[param] = counted.or(merged);
            }
            let results = function.blocks[block].insts.iter().flat_map(|&inst| function.insts[inst].results());
            for result in results.filter(|&result| function.ty(result).is_int()) {
                bounds.0[result] = Some(greatest_given(function, result, local_size, &|it| bounds.of(function, it)));
            }
        }
        Ok(bounds)
    }

    /// Of the header's parameter, if the loop is `while (counter < limit) counter += step` and that cannot wrap.
    fn of_counter(&self, function: &Function, cfg: &Cfg, loops: &Loops, found: &Loop, index: usize) -> Option<u64> {
        let (header, counter) = (&function.blocks[found.header], function.blocks[found.header].params[index]);
        let (&condition, exit) = (header.terminator.args.first()?, header.terminator.edges.get(1)?);
        let (Op::IntTest(test), &[counted, limit]) = function.source(condition)? else { return None };
        if header.terminator.exit != Exit::Branch || counted != counter || loops.contains(found.header, exit.target) {
            return None;
        }
        let last = match test {
            IntTest::ULess | IntTest::SLess => self.of(function, limit).saturating_sub(1),
            IntTest::ULessEqual | IntTest::SLessEqual => self.of(function, limit),
            IntTest::Equal | IntTest::NotEqual => return None,
        };
        let passed = |value: Value| match function.source(value) {
            Some((op, &[before, step])) if op.int_op() == Some(IntOp::Add) && before == counter => {
                last.saturating_add(self.of(function, step))
            }
            _ => self.of(function, value),
        };
        let most = cfg.edges_into(function, found.header).map(|(_, edge)| passed(edge.args[index])).max()?;
        (most < function.ty(counter).sign_bit()).then_some(most)
    }
}

/// Returns whether it changed anything. `local_size` bounds the work-group in each dimension.
pub fn run(function: &mut Function, local_size: [u32; 3]) -> Result<bool> {
    let (bounds, mut changed) = (Bounds::find(function, local_size)?, false);
    rewrite_all(function, |builder, inst| {
        let simpler = simplify(builder, inst, &bounds)?;
        changed = true;
        Some(Values::from_elem(simpler, 1))
    });
    Ok(changed)
}

fn simplify(builder: &mut Builder, inst: Inst, bounds: &Bounds) -> Option<Value> {
    use IntOp::*;
    let function = &*builder.function;
    let (op, &[left, right]) = (function.insts[inst].op, &function.insts[inst].args[..]) else { return None };
    let ty = Some(function.ty(left)).filter(|ty| ty.is_int() && *ty != Type::Bool)?;
    let (most, constant) = (bounds.of(function, left), function.bits(right));
    let lack_signs = most.max(bounds.of(function, right)) < ty.sign_bit();
    let is_below = constant.is_some_and(|constant| most < constant);
    match op {
        Op::IntTest(test) if lack_signs => {
            let is_above = function.bits(left).is_some_and(|constant| bounds.of(function, right) < constant);
            let holds =
                if is_below { test != IntTest::Equal } else { is_above.then_some(test == IntTest::NotEqual)? };
            Some(builder.constant(Type::Bool, holds.into()))
        }
        Op::Int(UDiv | SDiv) if lack_signs && is_below => Some(builder.constant(ty, 0)),
        Op::Int(URem | SRem) if lack_signs && is_below => Some(left),
        Op::Int(SDiv) if lack_signs => Some(builder.int(UDiv, left, right)),
        Op::Int(SRem) if lack_signs => Some(builder.int(URem, left, right)),
        Op::Int(And) if constant?.trailing_ones() >= u64::BITS - most.leading_zeros() => Some(left),
        Op::Int(LShr | AShr) if lack_signs && constant? < ty.bits().into() && most >> constant? == 0 => {
            Some(builder.constant(ty, 0))
        }
        _ => None,
    }
}
