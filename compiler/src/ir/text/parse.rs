//! From text to the IR. Nothing is folded or verified, so that tests can hold what is wrong.

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;

use super::spelling::Spelled;
use crate::ir::{
    Base, Block, Callee, Def, Edge, Exit, Function, LocalVariable, Module, SlotData, Terminator, Type, Value, Values,
    eval, function_address,
};

type Result<T> = std::result::Result<T, String>;

/// The module, and the kernels.
pub fn parse(text: &str) -> Result<(Module, Vec<Function>)> {
    let mut parser = Parser::default();
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.split(';').next().unwrap_or_default().trim();
        parser.line(line).map_err(|reason| format!("line {number}: {reason}"))?;
    }
    if parser.open.is_some() { Err("a function does not end".into()) } else { Ok((parser.module, parser.kernels)) }
}

#[derive(Default)]
struct Parser {
    module: Module,
    kernels: Vec<Function>,
    /// The function that is being read, and its number unless it is a kernel.
    open: Option<(Option<Callee>, Body)>,
}

fn expected<T>(found: Option<T>, what: &str, text: &str) -> Result<T> {
    found.ok_or_else(|| format!("`{text}` is not {what}"))
}

fn spelled<T: Spelled>(text: &str, what: &str) -> Result<T> {
    expected(T::from_spelling(text.trim()), what, text)
}

fn integer(text: &str) -> Result<u64> {
    let bits = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse::<i128>().ok().map(|number| number as u64),
    };
    expected(bits, "an integer", text)
}

/// The items between the commas that no bracket holds.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let parts = text.split(move |letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    });
    parts.map(str::trim).filter(|item| !item.is_empty())
}

/// What stands before the brackets, in them and after them.
fn bracketed(text: &str) -> Result<(&str, &str, &str)> {
    let parts = || text.split_once('(').and_then(|(name, rest)| Some((name, rest.split_once(')')?)));
    let (name, (inside, after)) = expected(parts(), "a name with brackets", text)?;
    Ok((name, inside, after.trim()))
}

fn declarations(text: &str) -> Result<Vec<(&str, Type)>> {
    let declaration = |item| {
        let (name, ty) = expected(str::split_once(item, ':'), "a name with a type", item)?;
        Ok((name, spelled(ty, "a type")?))
    };
    items(text).map(declaration).collect()
}

fn variable(text: &str) -> Result<SlotData> {
    let (size, align) = expected(text.split_once(" align "), "a size with an alignment", text)?;
    Ok(SlotData { size: integer(size)?, align: integer(align)? as u32 })
}

fn local_variable(name: &str) -> Option<LocalVariable> {
    name.strip_prefix("local")?.parse().ok().map(LocalVariable::new)
}

/// Numbers may have gaps, as only what is in use gets printed.
fn put<K: EntityRef, V: Clone>(map: &mut PrimaryMap<K, V>, key: K, value: V, filler: &V) {
    while map.len() <= key.index() {
        map.push(filler.clone());
    }
    map[key] = value;
}

impl Parser {
    fn line(&mut self, line: &str) -> Result<()> {
        match (line, &mut self.open) {
            ("", _) => {}
            ("}", Some(_)) => match self.open.take().map(|(callee, body)| (callee, body.finish())) {
                Some((Some(callee), function)) => {
                    let mut function = function?;
                    function.is_callee = true;
                    put(&mut self.module.functions, callee, function, &Function::default());
                }
                kernel => self.kernels.extend(kernel.map(|kernel| kernel.1).transpose()?),
            },
            (_, Some((_, body))) => body.line(line)?,
            (_, None) => self.declaration(line)?,
        }
        Ok(())
    }

    fn declaration(&mut self, line: &str) -> Result<()> {
        let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
        match (first, local_variable(first), rest.strip_prefix("= ")) {
            ("constant" | "global", _, Some(words)) => self.data(words, first == "constant")?,
            (_, Some(local), Some(layout)) => {
                let data = variable(layout)?;
                put(&mut self.module.locals, local, data, &data);
            }
            ("addressed", _, Some(callees)) => {
                self.module.addressed =
                    items(callees).map(|callee| spelled(callee, "a function")).collect::<Result<_>>()?;
            }
            ("kernel", ..) => self.open = Some((None, Body::new(rest)?)),
            _ => self.open = Some((Some(spelled(first, "a declaration")?), Body::new(rest)?)),
        }
        Ok(())
    }

    fn data(&mut self, words: &str, read_only: bool) -> Result<()> {
        let (data, words) = (&mut self.module.data, items(words).map(integer).collect::<Result<Vec<_>>>()?);
        let start = data.allocate(4 * words.len() as u64, 4, read_only).map_err(|error| error.to_string())?;
        let write = |(at, word)| data.write(at, Type::I32, Def::Const(word));
        (start..).step_by(4).zip(words).try_for_each(write).map_err(|error| error.to_string())
    }
}

#[derive(Default)]
struct Body {
    function: Function,
    values: FxHashMap<String, Value>,
    slots: FxHashMap<String, Base>,
    /// Each with whether its label has been seen.
    blocks: FxHashMap<String, (Block, bool)>,
    current: Option<Block>,
}

impl Body {
    fn new(header: &str) -> Result<Self> {
        let parts = || header.strip_suffix('{')?.strip_prefix('"')?.rsplit_once('"');
        let (name, rest) = expected(parts(), "a quoted name and `{`", header)?;
        let (rest, hint) = rest.split_once(" inline ").map_or((rest, None), |(rest, hint)| (rest, Some(hint)));
        let returns = items(rest.trim().trim_start_matches("->")).map(|ty| spelled(ty, "a type"));
        let mut body = Self::default();
        (body.function.name, body.function.returns) = (name.into(), returns.collect::<Result<_>>()?);
        body.function.inlining = hint.map(|hint| spelled(hint, "a hint")).transpose()?;
        Ok(body)
    }

    fn finish(self) -> Result<Function> {
        match self.blocks.iter().find(|(_, (_, is_seen))| !is_seen) {
            Some((name, _)) => Err(format!("there is no block `{name}`")),
            None if self.current.is_some() => Err("the last block has no terminator".into()),
            None => Ok(self.function),
        }
    }

    fn line(&mut self, line: &str) -> Result<()> {
        let Some(block) = self.current else {
            return line.strip_suffix(':').map(|label| self.label(label)).unwrap_or_else(|| self.slot(line));
        };
        let (results, statement) = line.split_once(" = ").unwrap_or(("", line));
        let (name, operands) = statement.split_once(' ').unwrap_or((statement, ""));
        let exit = match name {
            "jump" => Exit::Jump,
            "branch" => Exit::Branch,
            "switch" => Exit::Switch(Vec::new()),
            "return" => Exit::Return,
            "unreachable" => Exit::Unreachable,
            _ => {
                let (op, args, results) =
                    (spelled(name, "an operation")?, self.operands(operands)?, declarations(results)?);
                let inst = self.function.add_mixed_inst(op, args, results.iter().map(|result| result.1));
                self.function.blocks[block].insts.push(inst);
                let mut named = results.iter().zip(self.function.insts[inst].results());
                return named.try_for_each(|(result, value)| self.define(result.0, value));
            }
        };
        (self.function.blocks[block].terminator, self.current) = (self.terminator(exit, operands)?, None);
        Ok(())
    }

    fn slot(&mut self, line: &str) -> Result<()> {
        let (name, layout) = expected(line.split_once(" = "), "a label or a private variable", line)?;
        let (layout, frames) = layout.split_once(" during ").unwrap_or((layout, ""));
        let slot = self.function.slots.push(variable(layout)?);
        if let Some((first, end)) = frames.split_once("..") {
            let frames = integer(first)? as u32..integer(end)? as u32;
            self.function.frame_count = self.function.frame_count.max(frames.end);
            self.function.frames[slot] = Some(frames);
        }
        self.slots.insert(name.into(), Base::Slot(slot));
        Ok(())
    }

    fn label(&mut self, label: &str) -> Result<()> {
        let (name, params, hint) = bracketed(label)?;
        let (block, is_seen) = self.block(name);
        let block = *block;
        if std::mem::replace(is_seen, true) {
            return Err(format!("`{name}` is defined twice"));
        }
        self.current = Some(block);
        if !hint.is_empty() {
            self.function.blocks[block].unroll = Some(spelled(hint.trim_start_matches("unroll"), "a hint")?);
        }
        declarations(params)?.into_iter().try_for_each(|(name, ty)| {
            let param = self.function.add_param(block, ty);
            self.define(name, param)
        })
    }

    fn block(&mut self, name: &str) -> &mut (Block, bool) {
        let is_first = self.blocks.is_empty();
        let add = || (if is_first { Function::ENTRY } else { self.function.add_block() }, false);
        self.blocks.entry(name.into()).or_insert_with(add)
    }

    fn define(&mut self, name: &str, value: Value) -> Result<()> {
        self.values.insert(name.into(), value).map_or(Ok(()), |_| Err(format!("`{name}` is defined twice")))
    }

    fn terminator(&mut self, exit: Exit, operands: &str) -> Result<Terminator> {
        let mut terminator = Terminator { exit, ..Terminator::default() };
        for item in items(operands) {
            if !item.ends_with(')') {
                terminator.args.push(self.operand(item)?);
                continue;
            }
            let (head, args, _) = bracketed(item)?;
            let (values, target) = head.rsplit_once(' ').unwrap_or(("", head));
            for value in values.split_whitespace() {
                let Exit::Switch(cases) = &mut terminator.exit else { return Err("only a switch has cases".into()) };
                cases.push((integer(value)?, terminator.edges.len()));
            }
            terminator.edges.push(Edge { target: self.block(target).0, args: self.operands(args)? });
        }
        Ok(terminator)
    }

    fn operands(&mut self, text: &str) -> Result<Values> {
        items(text).map(|item| self.operand(item)).collect()
    }

    fn operand(&mut self, text: &str) -> Result<Value> {
        if let Some(callee) = text.strip_prefix('&').and_then(Callee::from_spelling) {
            return Ok(self.function.constant(Type::I64, function_address(callee)));
        }
        if let Some(address) = text.strip_prefix('&') {
            let (name, offset) = address.find(['+', '-']).map_or((address, "0"), |at| address.split_at(at));
            let shared = if name == "data" { Some(Base::Data) } else { local_variable(name).map(Base::Local) };
            let base = expected(self.slots.get(name).copied().or(shared), "a variable", name)?;
            return Ok(self.function.address(base, integer(offset)? as i64));
        }
        let Some((literal, ty)) = text.split_once(':') else {
            let truth = text.parse::<bool>().ok().map(|holds| self.function.constant(Type::Bool, holds.into()));
            return expected(truth.or(self.values.get(text).copied()), "defined above", text);
        };
        let ty: Type = spelled(ty, "a type")?;
        let bits = match literal {
            "undef" => return Ok(self.function.undef(ty)),
            _ if ty.is_float() && !literal.starts_with("0x") => {
                expected(literal.parse().ok().and_then(|real| eval::encode(real, ty)), "a plain number", literal)?
            }
            _ => integer(literal)?,
        };
        Ok(self.function.constant(ty, bits))
    }
}
