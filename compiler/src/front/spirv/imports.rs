//! Gives code to the built-ins that a module imports under their mangled names, as LLVM's SPIR-V target leaves some.

use spirv::{FunctionControl, LinkageType, Op, StorageClass};

use super::reader::{Id, Module};
use crate::front::clang::built_ins::BuiltIn;
use crate::front::clang::writer::{Section, Type, Writer};
use crate::{Error, Result};

/// A module that exports the function which `importer` declares as `id`, if `name` is a built-in's.
pub fn define(importer: &Module, id: Id, name: &str) -> Result<Option<Module>> {
    let Some(built_in) = BuiltIn::find(name) else { return Ok(None) };
    let mut out = Writer::default();
    let signature = importer.definition(importer.definition(id)?.word(3)?)?.words_from(1);
    let types = signature.iter().map(|&ty| copy_type(importer, ty, &mut out, true)).collect::<Result<Vec<_>>>()?;
    let (&result, id) = (types.first().ok_or_else(unsuitable)?, out.id());
    let parameters = out.function(Section::Functions, id, FunctionControl::NONE, &types);
    let result = built_in.call(&mut out, result, &parameters)?;
    out.end_function_with(result);
    out.link(id, name, LinkageType::Export);
    Module::new(out.finish()?).map(Some)
}

/// A pointer becomes one to bytes, since the mangled name says what it points to.
fn copy_type(module: &Module, id: Id, out: &mut Writer, may_be_vector: bool) -> Result<Id> {
    let definition = module.definition(id)?;
    let ty = match (definition.op().ok_or_else(unsuitable)?, definition.words_from(1)) {
        (Op::TypeVoid, _) => Type::Void,
        (Op::TypeBool, _) => Type::Bool,
        (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), _]) => Type::Int(bits),
        (Op::TypeFloat, &[bits @ (16 | 32 | 64)]) => Type::Float(bits),
        (Op::TypeVector, &[lane, lanes @ 2..=16]) if may_be_vector => {
            Type::Vector(copy_type(module, lane, out, false)?, lanes)
        }
        (Op::TypePointer | Op::TypeUntypedPointerKHR, &[class, ..]) => {
            return Ok(out.byte_pointer(StorageClass::from_u32(class).ok_or_else(unsuitable)?));
        }
        (op, operands) => Type::handle(op, operands).ok_or_else(unsuitable)?,
    };
    Ok(out.ty(ty))
}

fn unsuitable() -> Error {
    Error::Program("a built-in is imported with a type that no built-in has".into())
}
