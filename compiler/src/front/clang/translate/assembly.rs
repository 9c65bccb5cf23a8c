//! Inline assembly, which travels with its constraints for a back end that knows its language.

use spirv::{Capability, Decoration, Op, Scope};

use super::super::bitcode::Ordering;
use super::super::writer::{Id, Section, Type, Value, literal_string};
use super::Translator;

const TARGET: &str = "spir64";

impl Translator<'_> {
    pub(super) fn assembly(
        &mut self,
        text: &str,
        constraints: &str,
        is_volatile: bool,
        result: Id,
        args: &[Value],
    ) -> Value {
        if text.trim().is_empty() {
            return self.empty_assembly(constraints, result, args);
        }
        let out = &mut self.out;
        let ty = out.ty(Type::Function([result].into_iter().chain(args.iter().map(|arg| arg.ty)).collect()));
        let [target, id] = [out.id(), out.id()];
        let [text, constraints] = [text, constraints].map(literal_string);
        out.require(Capability::AsmINTEL);
        out.write(Section::Globals, Op::AsmTargetINTEL, &[&[target], &literal_string(TARGET)]);
        out.write(Section::Globals, Op::AsmINTEL, &[&[result, id, ty, target], &text, &constraints]);
        if is_volatile {
            out.decorate(id, Decoration::SideEffectsINTEL, &[]);
        }
        out.op(Op::AsmCallINTEL, result, &[id].into_iter().chain(args.iter().map(|arg| arg.id)).collect::<Vec<_>>())
    }

    /// Without instructions it means the same on every device: each output keeps the input that is tied to it, and
    /// no access moves past a statement that names memory.
    fn empty_assembly(&mut self, constraints: &str, result: Id, args: &[Value]) -> Value {
        let constraints: Vec<_> = constraints.split(',').filter(|constraint| !constraint.is_empty()).collect();
        if constraints.iter().any(|constraint| *constraint == "~{memory}" || constraint.starts_with("=*")) {
            self.fence(Scope::Invocation, Ordering::AcquireRelease);
        }
        let is_result = |constraint: &str| constraint.starts_with('=') && !constraint.starts_with("=*");
        let positions: Vec<_> = (0..constraints.len()).filter(|&position| is_result(constraints[position])).collect();
        let types = match self.out.kind(result) {
            Type::Struct { members, .. } if positions.len() > 1 => members.clone(),
            _ => vec![result],
        };
        let mut outputs: Vec<_> = types.into_iter().map(|ty| self.out.undefined_or_void(ty)).collect();
        for (constraint, &arg) in constraints.iter().filter(|constraint| !is_result(constraint)).zip(args) {
            let tied = constraint.parse().ok().and_then(|position| positions.binary_search(&position).ok());
            if let Some(output) = tied.and_then(|number| outputs.get_mut(number)) {
                *output = self.out.bitcast(arg, output.ty);
            }
        }
        if let [only] = outputs[..] { only } else { self.struct_of(&outputs) }
    }
}
