//! From calls of OpenCL C's built-in functions to SPIR-V's instructions, for source and for IL that imports them.
//!
//! A function is a built-in only if both its name and its parameters are in the table.

mod atomic;
mod box_copy;
mod convert;
mod enqueue;
mod group;
mod image;
mod mangling;
mod math;
mod matrix;
mod memory;
mod pipe;
mod table;
mod work_item;

use std::sync::LazyLock;

pub use atomic::compare_exchange_bits;
pub use enqueue::{BLOCK_MARK, BlockCall, without_reason};
use mangling::{Class, Number, Parameter};
pub use math::instruction_named;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::Op;
use table::Row;

use super::bitcode::Handle;
use super::writer::{Id, Type, Value, Writer};
use crate::{Error, Result};

/// Writes the code of a call, and returns its result.
type Expand = fn(&mut Writer, &Call) -> Result<Value>;

/// One overload of a built-in function.
pub struct BuiltIn {
    name: String,
    parameters: Vec<Parameter>,
    least_arguments: usize,
    generic: Number,
    expand: Expand,
}

struct Call<'a> {
    name: &'a str,
    parameters: &'a [Parameter],
    /// The table's `T`.
    generic: Number,
    result: Id,
    args: &'a [Value],
}

/// Stands for the generic type of a function that has none.
const INT: Number = Number { class: Class::Signed, bits: 32, lanes: 1 };

static ROWS_BY_NAME: LazyLock<FxHashMap<String, SmallVec<[&Row; 1]>>> = LazyLock::new(|| {
    let mut rows = FxHashMap::<_, SmallVec<_>>::default();
    for row in table::ROWS {
        alternatives(row.0).into_iter().for_each(|name| rows.entry(name).or_default().push(row));
    }
    rows
});

impl BuiltIn {
    pub fn find(symbol: &str) -> Option<Self> {
        if let Some(&(name, least_arguments, expand)) = table::UNMANGLED.iter().find(|(name, ..)| *name == symbol) {
            return Some(Self { name: name.into(), parameters: Vec::new(), least_arguments, generic: INT, expand });
        }
        let (name, rest) = mangling::split(symbol)?;
        let (rows, parameters) = (ROWS_BY_NAME.get(name)?, mangling::parameters(rest)?);
        let (generic, expand) = rows.iter().find_map(|&&(_, classes, forms, expand)| {
            let generic = alternatives(forms).iter().find_map(|form| generic_type(form, classes, &parameters))?;
            Some((generic, expand))
        })?;
        // A struct is returned through a pointer before the parameters.
        let least_arguments = parameters.len() + usize::from(name.starts_with("ndrange_"));
        Some(Self { name: name.into(), least_arguments, parameters, generic, expand })
    }

    /// Writes the code of a call whose result has this type.
    pub fn call(&self, out: &mut Writer, result: Id, args: &[Value]) -> Result<Value> {
        if args.len() != self.least_arguments && !(self.name == "printf" && args.len() > self.least_arguments) {
            return Err(Error::Program(format!("the built-in `{}` is declared with wrong parameters", self.name)));
        }
        (self.expand)(
            out,
            &Call { name: &self.name, parameters: &self.parameters, generic: self.generic, result, args },
        )
    }
}

pub fn is_name(name: &str) -> bool {
    ROWS_BY_NAME.contains_key(name)
}

/// The plain name within a mangled one.
pub fn readable_name(symbol: &str) -> &str {
    mangling::split(symbol).map_or(symbol, |(name, _)| name)
}

/// Expands the braces of a pattern.
fn alternatives(pattern: &str) -> Vec<String> {
    let Some((before, rest)) = pattern.split_once('{') else { return vec![pattern.into()] };
    let (mut depth, mut start, mut choices) = (0, 0, Vec::new());
    for (position, letter) in rest.char_indices() {
        if depth == 0 && matches!(letter, ',' | '}') {
            choices.extend(alternatives(&rest[start..position]));
            start = position + 1;
        }
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        if depth < 0 {
            break;
        }
    }
    let endings = alternatives(&rest[start..]);
    choices.iter().flat_map(|choice| endings.iter().map(move |ending| [before, choice, ending].concat())).collect()
}

/// What `T` is, if the parameters have this form.
fn generic_type(form: &str, classes: &[Class], parameters: &[Parameter]) -> Option<Number> {
    let pairs = || form.split_whitespace().zip(parameters.iter().copied());
    let generic = match pairs().find(|(word, _)| word.ends_with('T')) {
        Some((_, Parameter::Number(number) | Parameter::Pointer(Some(number)))) if classes.contains(&number.class) => {
            number
        }
        Some(_) => return None,
        None => INT,
    };
    let number_fits = |word: &str, number: Number| match word {
        "T" => number == generic,
        "S" => number == Number { lanes: 1, ..generic },
        "I" => number.class != Class::Float && number.lanes == generic.lanes,
        "i" => number.class != Class::Float && number.lanes == 1,
        "ints" => number.class != Class::Float,
        "floats" => number.class == Class::Float,
        "half" => number == Number { class: Class::Float, bits: 16, lanes: 1 },
        _ => false,
    };
    let fits = |(word, parameter): (&str, Parameter)| match (word, parameter) {
        ("*", Parameter::Pointer(_))
        | ("i", Parameter::Enumeration)
        | ("image", Parameter::Handle(Handle::Image { .. }))
        | ("sampler", Parameter::Handle(Handle::Sampler))
        | ("queue", Parameter::Handle(Handle::Queue))
        | ("device_event", Parameter::Handle(Handle::DeviceEvent))
        | ("reservation", Parameter::Handle(Handle::ReserveId))
        | ("event", Parameter::Handle(Handle::Event)) => true,
        (_, Parameter::Pointer(Some(number))) => word.strip_prefix('*').is_some_and(|word| number_fits(word, number)),
        (_, Parameter::Number(number)) => number_fits(word, number),
        _ => false,
    };
    (form.split_whitespace().count() == parameters.len() && pairs().all(fits)).then_some(generic)
}

impl Call<'_> {
    /// An instruction that gives a boolean, as the call's type.
    fn decide(&self, out: &mut Writer, op: Op) -> Value {
        let boolean = out.ty(Type::Bool);
        let holds = out.op(op, boolean, &self.ids());
        out.resize(holds, self.result, false)
    }

    fn ids(&self) -> Vec<Id> {
        self.args.iter().map(|arg| arg.id).collect()
    }

    /// The one of three that suits the generic type.
    fn by_class<T>(&self, signed: T, unsigned: T, float: T) -> T {
        match self.generic.class {
            Class::Signed => signed,
            Class::Unsigned => unsigned,
            Class::Float => float,
        }
    }

    /// The rounding mode that ends the name.
    fn rounding(&self) -> Option<u32> {
        ["_rte", "_rtz", "_rtp", "_rtn"].iter().position(|mode| self.name.ends_with(mode)).map(|mode| mode as u32)
    }

    fn unknown(&self) -> Error {
        Error::Internal(format!("the built-in `{}` has no translation", self.name))
    }
}

impl Number {
    fn ty(self, out: &mut Writer) -> Id {
        let lane = out.ty(if self.class == Class::Float { Type::Float(self.bits) } else { Type::Int(self.bits) });
        out.vector(lane, self.lanes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_nest() {
        assert_eq!(alternatives("a{,b{1,2}}_{x,y}"), ["a_x", "a_y", "ab1_x", "ab1_y", "ab2_x", "ab2_y"]);
    }

    #[test]
    fn both_the_name_and_the_parameters_decide() {
        let built_ins = ["_Z3absi", "_Z3minDv4_ff", "_Z10atomic_maxPU3AS1Vii", "_Z5fractDv2_fPS_", "_Z12get_work_dimv"];
        let others =
            ["_Z3absf", "_Z3miniii", "_Z3minfi", "_Z13convert_indexi", "_Z10atomic_maxPU3AS1Vff", "abs", "_Z9"];
        assert_eq!(built_ins.map(|symbol| BuiltIn::find(symbol).is_some()), [true; 5]);
        assert_eq!(others.map(|symbol| BuiltIn::find(symbol).is_some()), [false; 7]);
    }
}
