//! Checks the invariants of the IR:
//!
//! - Each instruction has the operands and results that its operation calls for.
//! - A branch tests a boolean, and a switch an integer.
//! - Each edge passes one value of the right type for each parameter of its target, and none leads to the entry.
//! - Each return gives the types that the function declares.
//! - No operand is an alias, and the definition of each dominates its use.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::{
    AtomicOp, Block, Cast, Cfg, Def, Dominators, Exit, FloatOp, Function, InstData, IntOp, Module, Op, Place, Space,
    Type, Value,
};

/// An invariant, or what holds besides from some pass on. The error says where it is broken.
pub type Rule = fn(&Function) -> Result<(), String>;

pub fn verify(function: &Function) -> Result<(), String> {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let mut defined_in: SecondaryMap<Value, Option<Block>> = SecondaryMap::new();
    let has_types = |values: &[Value], types: &mut dyn Iterator<Item = Type>| {
        values.iter().map(|&value| function.ty(value)).eq(types)
    };
    for &block in &cfg.order {
        let check_use = |defined_in: &SecondaryMap<Value, Option<Block>>, value: Value| match function.def(value) {
            Def::Const(_) | Def::Address(..) | Def::Undef => Ok(()),
            Def::Result(_) | Def::Param(_)
                if defined_in[value].is_some_and(|home| dominators.dominates(home, block)) =>
            {
                Ok(())
            }
            _ => Err(format!("{value} is used in {block}, where it may not be defined")),
        };
        let data = &function.blocks[block];
        data.params.iter().for_each(|&param| defined_in[param] = Some(block));
        for &inst in &data.insts {
            let data = &function.insts[inst];
            data.args.iter().try_for_each(|&arg| check_use(&defined_in, arg))?;
            if !has_right_types(function, data.op, &data.args, function.result_type(inst), data.results().len()) {
                return Err(format!("`{}` in {block} has operands or results of the wrong type", data.op));
            }
            data.results().for_each(|result| defined_in[result] = Some(block));
        }
        let terminator = &data.terminator;
        terminator.operands().try_for_each(|value| check_use(&defined_in, value))?;
        let operands = function.types(terminator.args.iter().copied());
        let fits = match (&terminator.exit, &operands[..], terminator.edges.len()) {
            (Exit::Jump, [], 1) | (Exit::Branch, [Type::Bool], 2) | (Exit::Unreachable, [], 0) => true,
            (Exit::Switch(cases), [ty], edges @ 1..) => ty.is_int() && cases.iter().all(|case| case.1 < edges),
            (Exit::Return, _, 0) => function.returns == operands,
            _ => false,
        };
        let edges_fit = terminator.edges.iter().all(|edge| {
            let mut params = function.blocks[edge.target].params.iter().map(|&param| function.ty(param));
            edge.target != Function::ENTRY && has_types(&edge.args, &mut params)
        });
        if !(fits && edges_fit) {
            return Err(format!("the end of {block} has operands of the wrong type"));
        }
    }
    Ok(())
}

/// Each direct call passes what its callee takes, and expects what that returns.
pub fn calls_match(function: &Function, module: &Module) -> Result<(), String> {
    for data in function.placed_insts().map(|inst| &function.insts[inst]) {
        let Op::Call(callee) = data.op else { continue };
        let callee = module.functions.get(callee).ok_or_else(|| format!("{callee} does not exist"))?;
        if function.types(data.args.iter().copied()) != callee.param_types()
            || function.types(data.results()) != callee.returns
        {
            return Err(format!("a call of `{}` does not match its definition", callee.name));
        }
    }
    Ok(())
}

/// The body of a rule that bans some instructions, which `what` describes.
pub fn forbid(function: &Function, what: &str, is_banned: impl Fn(&InstData) -> bool) -> Result<(), String> {
    // Garbage in a block that nothing reaches does not count, but finding those blocks is the slow part.
    if !function.placed_insts().any(|inst| is_banned(&function.insts[inst])) {
        return Ok(());
    }
    for block in Cfg::new(function).order {
        if let Some(data) =
            function.blocks[block].insts.iter().map(|&inst| &function.insts[inst]).find(|data| is_banned(data))
        {
            return Err(format!("`{}` in {block} is {what}", data.op));
        }
    }
    Ok(())
}

pub fn no_generic_accesses(function: &Function) -> Result<(), String> {
    forbid(function, "a generic access", |data| data.op.place() == Some(Place::Memory(Space::Generic)))
}

/// Each cycle has a header that dominates it.
pub fn reducible(function: &Function) -> Result<(), String> {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let is_natural =
        |block| cfg.predecessors(block).all(|from| !cfg.retreats(from, block) || dominators.dominates(block, from));
    match cfg.order.iter().find(|&&block| !is_natural(block)) {
        Some(block) => Err(format!("the cycle through {block} has several entries")),
        None => Ok(()),
    }
}

/// Whether `op` takes these operands and gives `count` results of type `ty`.
pub fn has_right_types(function: &Function, op: Op, args: &[Value], ty: Type, count: usize) -> bool {
    use Type::{Bool, I32, I64};
    let types: SmallVec<[Type; 8]> = args.iter().map(|&arg| function.ty(arg)).collect();
    let all_of = |length: usize| types.len() == length && types.iter().all(|&operand| operand == ty);
    if let Some(place) = op.place() {
        let address = if matches!(place, Place::Memory(_)) { I64 } else { I32 };
        if types.first() != Some(&address) {
            return false;
        }
    }
    match (op, &types[..]) {
        _ if op.is_pure() && count != 1 => false,
        (Op::Int(IntOp::And | IntOp::Or | IntOp::Xor), _) => all_of(2) && !ty.is_float(),
        (Op::Int(_) | Op::NoWrap(_), _) => all_of(2) && ty.is_int(),
        (Op::Offset, _) => all_of(2) && ty == I64,
        (Op::IntTest(_), &[left, right]) => left == right && left.is_int() && ty == Bool,
        (Op::Float { op, .. }, _) => all_of(if op == FloatOp::Negate { 1 } else { 2 }) && ty.is_float(),
        (Op::FloatTest(_), &[left, right]) => left == right && left.is_float() && ty == Bool,
        (Op::Math(op), _) => all_of(op.operand_count()) && ty != Bool,
        (Op::BitCount | Op::BitReverse, _) => all_of(1) && ty == I32,
        (Op::Cast(cast), &[from]) => is_valid_cast(cast, from, ty),
        (Op::Concat, &[low, high]) => low == high && is_valid_cast(Cast::High, ty, low),
        (Op::Select, &[Bool, yes, no]) => yes == ty && no == ty,
        (Op::Input(_), []) => ty == I32,
        (Op::Mode(_), []) | (Op::ImageFact(_), [I32]) => ty == I32,
        (Op::Image(op), _) => op.has_types(&types, ty, count),
        (Op::Implicit(_), []) => ty == I64,
        (Op::Clock(_), []) => ty == I64 && count == 1,
        (Op::Payload(_), []) | (Op::PayloadAt, [I32]) => ty.bytes() >= 4,
        (Op::Load(_), [_]) => count > 0 && ty != Bool,
        (Op::Store(_), [_, first, rest @ ..]) => *first != Bool && rest.iter().all(|other| other == first),
        (Op::Atomic(op, _), [_, I32, I32, operands @ ..]) => {
            let operand_count = match op {
                AtomicOp::Load => 0,
                AtomicOp::CompareExchange => 2,
                _ => 1,
            };
            let ty = if op == AtomicOp::Store { operands.first().copied().unwrap_or(Bool) } else { ty };
            let fits =
                if op == AtomicOp::FloatAdd { matches!(ty, Type::F32 | Type::F64) } else { ty == I32 || ty == I64 };
            fits && operands.len() == operand_count && operands.iter().all(|&operand| operand == ty)
        }
        (Op::Matrix(op), operands) => op.has_right_types(operands, ty, count),
        (Op::SubGroup(op), operands) => op.has_right_types(operands, ty, count),
        (Op::PackedDot { .. }, _) => all_of(2) && ty == I32,
        (Op::Barrier, [I32, I32, I32]) | (Op::Fence, [I32, I32]) => true,
        (Op::Call(_) | Op::Assembly(..), _) | (Op::CallIndirect, [I64, ..]) => true,
        _ => false,
    }
}

fn is_valid_cast(cast: Cast, from: Type, to: Type) -> bool {
    let integers = from.is_int() && to.is_int();
    match cast {
        Cast::Truncate => integers && to.bytes() < from.bytes(),
        Cast::High => integers && to.bytes() * 2 == from.bytes(),
        Cast::ZeroExtend | Cast::SignExtend => integers && to.bytes() > from.bytes(),
        Cast::Bits => from != to && from.bits() == to.bits(),
        Cast::FloatToFloat => from != to && from.is_float() && to.is_float(),
        Cast::SignedToFloat | Cast::UnsignedToFloat => from.is_int() && to.is_float(),
        Cast::FloatToSigned | Cast::FloatToUnsigned => from.is_float() && to.is_int(),
    }
}
