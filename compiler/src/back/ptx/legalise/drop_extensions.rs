//! Drops the masks and sign extensions of bytes and shorts where nothing looks at the upper bits. The assembler does so
//! only in straight code.

use cranelift_entity::SecondaryMap;

use crate::ir::{Cast, Cfg, Def, Function, InstData, IntOp, Op, Type, Value};

/// For each value, the bits that matter. Only those of words are ever fewer than all.
type Demand = SecondaryMap<Value, u32>;

pub fn run(function: &mut Function) {
    let cfg = Cfg::new(function);
    let demand = demanded_bits(function, &cfg);
    let words = || function.placed_insts().filter(|&inst| function.result_type(inst) == Type::I32);
    let needless: Vec<(Value, Value)> = (words().flat_map(|inst| function.insts[inst].results()))
        .filter_map(|value| Some((value, unextended(function, value, demand[value])?)))
        .collect();
    if needless.is_empty() {
        return;
    }
    for inst in words().collect::<Vec<_>>() {
        // With other upper bits, it may wrap after all.
        if let Op::NoWrap(op) = function.insts[inst].op
            && function.insts[inst].results().any(|value| demand[value] != u32::MAX)
        {
            function.insts[inst].op = Op::Int(op);
        }
    }
    needless.into_iter().for_each(|(value, by)| function.replace(value, by));
    let gone = |function: &Function, inst| {
        function.insts[inst].results().any(|value| matches!(function.def(value), Def::Alias(_)))
    };
    for &block in &cfg.order {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        function.blocks[block].insts = insts.into_iter().filter(|&inst| !gone(function, inst)).collect();
    }
    function.resolve_aliases();
}

/// What `value` masks or extends, if that has the same `demanded` bits.
fn unextended(function: &Function, value: Value, demanded: u32) -> Option<Value> {
    let (Op::Int(op), &[inner, constant]) = function.source(value)? else { return None };
    let bits = function.bits(constant)? as u32;
    match (op, function.source(inner)) {
        (IntOp::And, _) => (demanded & !bits == 0).then_some(inner),
        (IntOp::AShr, Some((Op::Int(IntOp::Shl), &[word, count]))) if count == constant => {
            (demanded.leading_zeros() >= bits).then_some(word)
        }
        _ => None,
    }
}

fn demanded_bits(function: &Function, cfg: &Cfg) -> Demand {
    let (mut demand, mut pending, mut position) = (Demand::new(), Vec::new(), SecondaryMap::<Value, usize>::new());
    for data in cfg.order.iter().map(|&block| &function.blocks[block]) {
        data.params.iter().enumerate().for_each(|(index, &param)| position[param] = index);
        let fixed = data.insts.iter().map(|&inst| &function.insts[inst]).filter(|inst| !inst.op.is_pure());
        pending.extend(fixed.flat_map(|inst| &inst.args).chain(&data.terminator.args).map(|&value| (value, u32::MAX)));
    }
    while let Some((value, bits)) = pending.pop() {
        let bits = demand[value] | if function.ty(value) == Type::I32 { bits } else { u32::MAX };
        if std::mem::replace(&mut demand[value], bits) == bits {
            continue;
        }
        match function.def(value) {
            Def::Param(block) => {
                pending.extend(cfg.edges_into(function, block).map(|(_, edge)| (edge.args[position[value]], bits)));
            }
            Def::Result(inst) => {
                let data = &function.insts[inst];
                let of_operands = of_operands(function, data, function.ty(value), bits);
                pending.extend(data.args.iter().map(|&arg| (arg, of_operands)));
            }
            _ => {}
        }
    }
    demand
}

/// The bits of an instruction's operands on which the `demanded` ones of its result depend.
fn of_operands(function: &Function, data: &InstData, ty: Type, demanded: u32) -> u32 {
    let constant = data.args.get(1).and_then(|&operand| function.bits(operand)).map(|bits| bits as u32);
    match (data.op, data.op.int_op(), constant) {
        (Op::Cast(Cast::Truncate), ..) => ty.mask() as u32,
        _ if ty != Type::I32 => u32::MAX,
        (_, Some(IntOp::And), Some(mask)) => demanded & mask,
        (Op::Select, ..) | (_, Some(IntOp::And | IntOp::Or | IntOp::Xor), _) => demanded,
        (_, Some(IntOp::Add | IntOp::Sub | IntOp::Mul), _) => u32::MAX >> demanded.leading_zeros(),
        (_, Some(IntOp::Shl), Some(count @ 0..32)) => demanded >> count,
        (_, Some(IntOp::LShr), Some(count @ 0..32)) => demanded << count,
        (_, Some(IntOp::AShr), Some(count @ 0..32)) => {
            demanded << count | u32::from(demanded.leading_zeros() < count) << 31
        }
        _ => u32::MAX,
    }
}
