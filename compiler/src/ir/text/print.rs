//! From the IR to text.

use std::fmt::{self, Display, Formatter};

use super::spelling::Spelled;
use crate::ir::{Base, Cfg, Def, Edge, Exit, Function, SlotData, Terminator, Type, Value, eval};

fn list(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

impl Function {
    fn operand(&self, value: Value) -> String {
        let ty = self.ty(value);
        let literal = match self.def(value) {
            Def::Const(bits) if ty == Type::Bool => return (bits != 0).to_string(),
            Def::Const(bits) if ty.is_int() && bits >> 32 != 0 && !bits >> 32 != 0 => format!("{bits:#x}"),
            Def::Const(bits) if ty.is_int() => ty.sign_extend(bits).to_string(),
            Def::Const(bits) => match eval::decode(bits, ty) {
                Some(real) if !real.is_nan() && eval::encode(real, ty) == Some(bits) => format!("{real:?}"),
                _ => format!("{bits:#x}"),
            },
            Def::Undef => "undef".to_owned(),
            Def::Address(Base::Slot(slot), offset) => return format!("&{slot}{offset:+}"),
            Def::Address(Base::Local(variable), offset) => return format!("&{variable}{offset:+}"),
            Def::Address(Base::Data, offset) => return format!("&data{offset:+}"),
            Def::Result(_) | Def::Param(_) | Def::Alias(_) => return value.to_string(),
        };
        format!("{literal}:{}", ty.name())
    }

    fn operand_list(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.operand(value)))
    }

    fn declarations(&self, values: impl Iterator<Item = Value>) -> String {
        list(values.map(|value| format!("{value}: {}", self.ty(value).name())))
    }

    fn terminator(&self, Terminator { exit, args, edges }: &Terminator) -> String {
        let edge = |edge: &Edge| format!("{}({})", edge.target, self.operand_list(&edge.args));
        let labelled = |cases: &[(u64, usize)]| {
            let mut labels = vec![String::new(); edges.len()];
            cases.iter().for_each(|(value, index)| labels[*index] += &format!("{value} "));
            labels.into_iter().zip(edges).map(|(label, target)| label + &edge(target)).collect()
        };
        let (name, edges): (_, Vec<String>) = match exit {
            Exit::Jump => ("jump", edges.iter().map(edge).collect()),
            Exit::Branch => ("branch", edges.iter().map(edge).collect()),
            Exit::Switch(cases) => ("switch", labelled(cases)),
            Exit::Return => ("return", Vec::new()),
            Exit::Unreachable => ("unreachable", Vec::new()),
        };
        format!("{name} {}", list(args.iter().map(|&arg| self.operand(arg)).chain(edges)))
    }
}

impl Display for SlotData {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{} align {}", self.size, self.align)
    }
}

/// All that follows `kernel`, or a function's number.
impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let arrow = if self.returns.is_empty() { "" } else { " -> " };
        let hint = self.inlining.map(|hint| format!(" inline {}", hint.spelling())).unwrap_or_default();
        writeln!(out, "{:?}{arrow}{}{hint} {{", self.name, list(self.returns.iter().map(Type::spelling)))?;
        for slot in self.used_slots() {
            let frames = self.frames[slot].as_ref().map(|frames| format!(" during {frames:?}")).unwrap_or_default();
            writeln!(out, "    {slot} = {}{frames}", self.slots[slot])?;
        }
        for block in Cfg::new(self).order {
            let data = &self.blocks[block];
            let hint = data.unroll.map(|hint| format!(" unroll {}", hint.spelling())).unwrap_or_default();
            writeln!(out, "{block}({}){hint}:", self.declarations(data.params.iter().copied()))?;
            for inst in data.insts.iter().map(|&inst| &self.insts[inst]) {
                let results = self.declarations(inst.results());
                let equals = if results.is_empty() { "" } else { " = " };
                let line = format!("{results}{equals}{} {}", inst.op, self.operand_list(&inst.args));
                writeln!(out, "    {}", line.trim_end())?;
            }
            writeln!(out, "    {}", self.terminator(&data.terminator).trim_end())?;
        }
        writeln!(out, "}}")
    }
}
