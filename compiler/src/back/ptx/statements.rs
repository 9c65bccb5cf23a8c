//! The instructions that only this back end has, which its passes put into the IR as assembly.

use crate::ir::{Assembly, Builder, Op, Purity, Type, Use, Value, Values};

/// A zero that the assembler cannot foresee, and that every function can read.
pub const OPAQUE_ZERO: &str = "mov.u32 $0, %dynamic_smem_size; shr.u32 $0, $0, 31;";

/// The program's own statements, and then those of the passes.
pub struct Statements {
    pub all: Vec<Assembly>,
    of_program: usize,
}

impl Statements {
    pub fn after(of_program: &[Assembly]) -> Self {
        Self { all: of_program.to_vec(), of_program: of_program.len() }
    }

    /// `text` names the `count` results and then the operands as `$0`, `$1` and so on.
    pub fn add(
        &mut self,
        builder: &mut Builder,
        (text, purity): (&str, Purity),
        args: &[Value],
        (ty, count): (Type, usize),
    ) -> Values {
        let assembly = Assembly::parse(text, count, vec![Use::Register; args.len()]).expect("ours are well formed");
        let known = self.all[self.of_program..].iter().position(|other| *other == assembly);
        let index = known.map_or(self.all.len(), |position| self.of_program + position);
        self.all.extend(known.is_none().then_some(assembly));
        builder.any(Op::Assembly(index as u32, purity), args, ty, count)
    }

    /// A statement that gives one word.
    pub fn word(&mut self, builder: &mut Builder, statement: (&str, Purity), args: &[Value]) -> Value {
        self.add(builder, statement, args, (Type::I32, 1))[0]
    }

    pub fn effect(&mut self, builder: &mut Builder, text: &str, args: &[Value]) {
        self.add(builder, (text, Purity::Effect), args, (Type::Bool, 0));
    }
}
