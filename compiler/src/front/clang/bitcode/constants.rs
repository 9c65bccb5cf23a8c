//! The constants of a module or of a function.

use smallvec::SmallVec;

use super::stream::{Block, Record, signed, text};
use super::{Kind, Operation, Type, TypeIndex, ValueIndex};
use crate::Result;

const CONSTANTS_BLOCK: u64 = 11;

/// A value that is not an argument or the result of an instruction.
#[derive(Debug)]
pub enum Value {
    Variable(usize),
    Function(usize),
    Alias(ValueIndex),
    Null(TypeIndex),
    Undefined(TypeIndex),
    /// The bits of an integer, sign-extended, or of a float; the lowest word comes first. A vector has it in each lane.
    Number(TypeIndex, SmallVec<[u64; 1]>),
    /// An array or a vector of numbers.
    Numbers(TypeIndex, Vec<u64>),
    Aggregate(TypeIndex, Vec<ValueIndex>),
    Expression(Operation),
    Assembly {
        text: String,
        constraints: String,
        has_side_effects: bool,
    },
    /// One that no OpenCL device has, by its description.
    Other(String),
}

pub fn read(owner: &Block, types: &[Type], values: &mut Vec<Value>) -> Result<()> {
    // The first constants are `i32`s, unless a record says otherwise.
    let mut ty = None;
    for mut record in owner.records_in(CONSTANTS_BLOCK) {
        if record.code == 1 {
            ty = Some(record.index()?);
        } else {
            let ty = *ty.get_or_insert_with(|| types.iter().position(|ty| *ty == Type::Int(32)).unwrap_or(0));
            values.push(constant(record, ty)?);
        }
    }
    Ok(())
}

fn constant(mut record: Record, ty: TypeIndex) -> Result<Value> {
    Ok(match record.code {
        2 => Value::Null(ty),
        3 | 26 => Value::Undefined(ty),
        4 | 5 => Value::Number(ty, record.fields.iter().map(|&field| signed(field) as u64).collect()),
        6 => Value::Number(ty, record.fields.into()),
        7 => Value::Aggregate(ty, record.fields.iter().map(|&part| part as usize).collect()),
        8 | 22 => Value::Numbers(ty, record.fields.into()),
        9 => Value::Numbers(ty, [record.fields, &[0]].concat()),
        21 => Value::Other("the address of a label".into()),
        30 => {
            let [_, flags] = record.take_array()?;
            let mut string = || record.take().and_then(|length| record.take_slice(length)).map(text);
            Value::Assembly { text: string()?, constraints: string()?, has_side_effects: flags & 1 != 0 }
        }
        code => match expression(record, ty)? {
            Some(operation) => Value::Expression(operation),
            None => Value::Other(format!("LLVM's constant number {code}")),
        },
    })
}

fn expression(mut record: Record, ty: TypeIndex) -> Result<Option<Operation>> {
    let operation = |kind, operands: &[u64]| {
        Some(Operation { kind, operands: operands.iter().map(|&operand| operand as usize).collect() })
    };
    Ok(match (record.code, record.fields) {
        (10, &[op, left, right, ref flags @ ..]) => operation(Kind::binary(op, flags.first())?, &[left, right]),
        (11, &[op, _, value]) => operation(Kind::cast(op, ty)?, &[value]),
        (13, &[condition, yes, no]) => operation(Kind::Select, &[yes, no, condition]),
        (14, &[_, vector, _, index]) => operation(Kind::ExtractElement, &[vector, index]),
        (15, &[vector, element, _, index]) => operation(Kind::InsertElement, &[vector, element, index]),
        (16 | 19, &[.., first, second, mask]) => operation(Kind::Shuffle, &[first, second, mask]),
        (17, &[_, left, right, predicate]) => operation(Kind::Compare(predicate), &[left, right]),
        (25, &[_, value, ..]) => operation(Kind::Negate, &[value]),
        (12 | 20 | 24 | 31 | 32, _) => {
            let kind = Kind::ElementPointer { ty: record.index()?, in_bounds: false };
            // Flags, and then a range of two bounds and their width, come before the pairs of a type and a value.
            record.take_slice(match record.code {
                24 | 32 => 1,
                31 => 4,
                _ => 0,
            })?;
            operation(kind, &record.fields.iter().copied().skip(1).step_by(2).collect::<Vec<_>>())
        }
        _ => None,
    })
}
