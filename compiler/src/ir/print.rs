//! The IR as text, for people to read.

use std::fmt::{self, Display, Formatter};

use super::{Base, Cfg, Def, Exit, Function, Type, Value, eval};

impl Function {
    fn operand(&self, value: Value) -> String {
        let ty = self.ty(value);
        match self.def(value) {
            Def::Const(bits) if ty == Type::Bool => (bits != 0).to_string(),
            Def::Const(bits) if ty.is_int() => ty.sign_extend(bits).to_string(),
            Def::Const(bits) => eval::decode(bits, ty).map_or_else(|| format!("{bits:#x}"), |real| format!("{real:?}")),
            Def::Address(Base::Slot(slot), offset) => format!("&{slot}{offset:+}"),
            Def::Address(Base::Local(variable), offset) => format!("&{variable}{offset:+}"),
            Def::Address(Base::Data, offset) => format!("&data{offset:+}"),
            Def::Undef => "undef".to_owned(),
            Def::Result(_) | Def::Param(_) | Def::Alias(_) => value.to_string(),
        }
    }

    fn operand_list(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.operand(value)).collect::<Vec<_>>().join(", ")
    }

    fn declarations(&self, values: impl Iterator<Item = Value>) -> String {
        values.map(|value| format!("{value}: {}", self.ty(value).name())).collect::<Vec<_>>().join(", ")
    }
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for block in Cfg::new(self).order {
            let data = &self.blocks[block];
            let hint = data.unroll.map(|hint| format!(" unroll {hint:?}")).unwrap_or_default();
            writeln!(out, "{block}({}){hint}:", self.declarations(data.params.iter().copied()))?;
            for inst in data.insts.iter().map(|&inst| &self.insts[inst]) {
                let results = self.declarations(inst.results());
                let equals = if results.is_empty() { "" } else { " = " };
                writeln!(out, "    {results}{equals}{:?} {}", inst.op, self.operand_list(&inst.args))?;
            }
            let terminator = &data.terminator;
            write!(out, "    {:?}", terminator.exit)?;
            if terminator.exit != Exit::Jump {
                write!(out, " {}", self.operand_list(&terminator.args))?;
            }
            for edge in &terminator.edges {
                write!(out, " -> {}({})", edge.target, self.operand_list(&edge.args))?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}
