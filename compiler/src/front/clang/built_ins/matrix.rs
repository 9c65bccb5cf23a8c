//! The functions behind the macros of `cooperative_matrix.h`. Each matrix comes as the address of its variable, and a
//! constant that spells its type.

use spirv::{Capability, CooperativeMatrixOperands as Operands, Op};

use super::{Call, Id, Type, Value, Writer};
use crate::{Error, Result};

struct Variable {
    address: Value,
    ty: Id,
    element: Id,
    is_signed: bool,
    access: [u32; 2],
}

fn constant(out: &Writer, value: Value) -> Result<u32> {
    out.known(value)
        .map(|bits| bits as u32)
        .ok_or_else(|| Error::Unsupported("a matrix whose type is not constant".into()))
}

/// From the lowest, the code's bytes are the element, the use, the rows and the columns.
fn variable(out: &mut Writer, address: Value, code: Value) -> Result<Variable> {
    let [element, usage, rows, columns] = constant(out, code)?.to_le_bytes().map(u32::from);
    let (ty, bytes) = match element {
        0 => (Type::Float(16), 2),
        1 => (Type::BFloat, 2),
        2 => (Type::Float(32), 4),
        3 | 4 => (Type::Int(8), 1),
        _ => (Type::Int(32), 4),
    };
    match ty {
        Type::Float(16) => out.require(Capability::Float16),
        Type::BFloat => out.require(Capability::BFloat16CooperativeMatrixKHR),
        _ => {}
    }
    let (is_signed, element) = (matches!(element, 3 | 5), out.ty(ty));
    let ty = out.ty(Type::Matrix(element, [rows, columns, usage]));
    Ok(Variable { address, ty, element, is_signed, access: Writer::access(bytes, false) })
}

impl Variable {
    fn get(&self, out: &mut Writer) -> Id {
        out.load(self.address, self.ty, self.access).id
    }

    fn set(&self, out: &mut Writer, op: Op, operands: &[Id]) -> Value {
        let (matrix, void) = (out.op(op, self.ty, operands), out.ty(Type::Void));
        out.store(self.address, matrix, self.access);
        out.undefined_or_void(void)
    }
}

pub fn length(out: &mut Writer, call: &Call) -> Result<Value> {
    let ty = variable(out, call.args[0], call.args[0])?.ty;
    Ok(out.op(Op::CooperativeMatrixLengthKHR, call.result, &[ty]))
}

/// Makes every element the same as the first.
pub fn spread(out: &mut Writer, call: &Call) -> Result<Value> {
    let matrix = variable(out, call.args[0], call.args[1])?;
    let first = out.load(matrix.address, matrix.element, matrix.access);
    Ok(matrix.set(out, Op::CompositeConstruct, &[first.id]))
}

/// The stride is in bytes.
pub fn transfer(out: &mut Writer, call: &Call) -> Result<Value> {
    let (matrix, byte) = (variable(out, call.args[0], call.args[1])?, out.int(8));
    let (pointer, stride, layout) = (out.pointing_to(call.args[2], byte).id, call.args[3].id, call.args[4].id);
    if call.name.ends_with("load") {
        return Ok(matrix.set(out, Op::CooperativeMatrixLoadKHR, &[pointer, layout, stride]));
    }
    let stored = matrix.get(out);
    Ok(out.effect(Op::CooperativeMatrixStoreKHR, &[pointer, stored, layout, stride]))
}

/// The result comes first, and whether it saturates last.
pub fn multiply(out: &mut Writer, call: &Call) -> Result<Value> {
    let [result, a, b, c] = [0, 2, 4, 6].map(|position| variable(out, call.args[position], call.args[position + 1]));
    let (result, factors) = (result?, [a?, b?, c?]);
    let mut flags = Operands::empty();
    flags.set(Operands::MATRIX_A_SIGNED_COMPONENTS_KHR, factors[0].is_signed);
    flags.set(Operands::MATRIX_B_SIGNED_COMPONENTS_KHR, factors[1].is_signed);
    flags.set(Operands::MATRIX_C_SIGNED_COMPONENTS_KHR, factors[2].is_signed);
    flags.set(Operands::MATRIX_RESULT_SIGNED_COMPONENTS_KHR, result.is_signed);
    flags.set(Operands::SATURATING_ACCUMULATION_KHR, constant(out, call.args[8])? != 0);
    let operands: Vec<_> = factors.iter().map(|matrix| matrix.get(out)).chain([flags.bits()]).collect();
    Ok(result.set(out, Op::CooperativeMatrixMulAddKHR, &operands))
}
