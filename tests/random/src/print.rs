//! Prints a kernel as OpenCL C.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::rc::Rc;

use crate::ast::*;
use crate::types::{LANE_COUNTS, Number, Record, RecordKind, Space, Type};

fn join<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn words(text: &str) -> HashSet<&str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').collect()
}

impl Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Private => "private ",
            Self::Local => "local ",
            Self::Global => "global ",
            Self::Constant => "constant ",
            Self::Generic => "",
        })
    }
}

/// Declares `name`, or with an empty name spells the type.
fn declaration(ty: &Type, name: &str) -> String {
    match ty {
        Type::Number(number) => format!("{number} {name}"),
        Type::Record(record) => format!("{} {name}", record.name),
        Type::Array(element, count) => declaration(element, &format!("{name}[{count}]")),
        Type::Pointer(pointer) => match pointer.pointee {
            Type::Number(number) => format!("{}any_{number} *{name}", pointer.space),
            _ => format!("{}{}", pointer.space, declaration(&pointer.pointee, &format!("*{name}"))),
        },
    }
}

fn literal(number: Number, lanes: &[i128]) -> String {
    let scalar = number.with_lanes(1);
    let lane = |value: &i128| match *value {
        0..1000 if scalar == Number::UINT => format!("{value}u"),
        -99..100 => format!("({scalar}){value}"),
        _ => format!("({scalar}){:#x}", scalar.unsigned().wrap(*value)),
    };
    if number.lanes == 1 { lane(&lanes[0]) } else { format!("(({number})({}))", join(lanes.iter().map(lane))) }
}

fn initialiser(ty: &Type, bytes: &[u8]) -> String {
    let parts = match ty {
        Type::Number(number) => return literal(*number, &number.decode(bytes)),
        Type::Array(element, count) => join((0..*count).map(|at| initialiser(element, &bytes[at * element.size()..]))),
        Type::Record(record) => {
            join(record.initialised_members().iter().map(|(at, ty)| initialiser(ty, &bytes[*at..])))
        }
        Type::Pointer(_) => unreachable!("pointers have no initialisers"),
    };
    format!("{{{parts}}}")
}

impl Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.space != Space::Private {
            write!(f, "{}", self.space)?;
        }
        f.write_str(&declaration(&self.ty, &self.name))?;
        if self.align > self.ty.align() {
            write!(f, " __attribute__((aligned({})))", self.align)?;
        }
        self.initial.iter().try_for_each(|bytes| write!(f, " = {}", initialiser(&self.ty, bytes)))
    }
}

impl Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let keyword = if self.kind == RecordKind::Union { "union" } else { "struct" };
        let packed = if self.kind == RecordKind::Packed { ", packed" } else { "" };
        write!(f, "typedef {keyword} __attribute__((may_alias{packed})) {{")?;
        for (index, (_, ty)) in self.members.iter().enumerate() {
            write!(f, " {};", declaration(ty, &format!("m{index}")))?;
        }
        write!(f, " }} {};", self.name)
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.path {
            Path::Variable(variable) => f.write_str(&variable.name),
            Path::Member(of, index) => write!(f, "{of}.m{index}"),
            Path::Element(of, index) => write!(f, "{of}[{index}]"),
            Path::Pointee(pointer, index) => write!(f, "{pointer}[{index}]"),
        }
    }
}

fn lane_names(lanes: &[usize]) -> String {
    lanes.iter().map(|lane| format!("{lane:x}")).collect()
}

/// Applies an operator that could overflow, in a type where it wraps.
fn wrapping(number: Number, left: &dyn Display, operator: &str, right: &dyn Display) -> String {
    let unsigned = number.unsigned();
    match number {
        Number { signed: false, lane_bytes: 4.., .. } | Number { signed: false, lanes: 2.., .. } => {
            format!("({left} {operator} {right})")
        }
        Number { lanes: 1, lane_bytes: ..4, .. } => format!("({number})((uint){left} {operator} (uint){right})"),
        _ => format!("as_{number}(as_{unsigned}({left}) {operator} as_{unsigned}({right}))"),
    }
}

fn unary(operator: Unary, number: Number, value: &Expression) -> String {
    match operator {
        Unary::Not => format!("({number})(~{value})"),
        Unary::Negate => wrapping(number, &Expression::constant(number, 0), "-", value),
        Unary::Abs => format!("as_{number}(abs({value}))"),
        Unary::Clz => format!("clz({value})"),
        Unary::Popcount => format!("popcount({value})"),
        Unary::ThroughFloat => {
            format!("convert_{number}(convert_float{}({value} & ({number})63) * 1.5f)", number.suffix())
        }
    }
}

fn binary(operator: Binary, number: Number, left: &Expression, right: &Expression) -> String {
    let infix = |symbol| match number.lanes {
        1 => format!("({number})({left} {symbol} {right})"),
        _ => format!("as_{number}({left} {symbol} {right})"),
    };
    let call = |name| format!("{name}({left}, {right})");
    match operator {
        Binary::Add => wrapping(number, left, "+", right),
        Binary::Subtract => wrapping(number, left, "-", right),
        Binary::Multiply => wrapping(number, left, "*", right),
        Binary::ShiftLeft => wrapping(number, left, "<<", right),
        Binary::Divide => infix("/"),
        Binary::Remainder => infix("%"),
        Binary::And => infix("&"),
        Binary::Or => infix("|"),
        Binary::Xor => infix("^"),
        Binary::ShiftRight => infix(">>"),
        Binary::Less => infix("<"),
        Binary::LessOrEqual => infix("<="),
        Binary::Equal => infix("=="),
        Binary::NotEqual => infix("!="),
        Binary::LogicalAnd => infix("&&"),
        Binary::LogicalOr => infix("||"),
        Binary::Min => call("min"),
        Binary::Max => call("max"),
        Binary::MulHi => call("mul_hi"),
        Binary::AddSat => call("add_sat"),
        Binary::SubSat => call("sub_sat"),
        Binary::Hadd => call("hadd"),
        Binary::Rotate => call("rotate"),
    }
}

/// An expression is printed so that it has exactly its type, and can follow a cast. A pointer can take a subscript.
impl Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ty = declaration(&self.ty, "");
        let ty = ty.trim_end();
        match &self.form {
            Form::Constant(lanes) => f.write_str(&literal(self.number(), lanes)),
            Form::LocalId => f.write_str("(uint)get_local_id(0)"),
            Form::GlobalId => f.write_str("(uint)get_global_id(0)"),
            Form::GroupId => f.write_str("(uint)get_group_id(0)"),
            Form::Load(place) => write!(f, "{place}"),
            Form::Unary(operator, value) => f.write_str(&unary(*operator, self.number(), value)),
            Form::Binary(operator, left, right) => f.write_str(&binary(*operator, self.number(), left, right)),
            Form::Choose { condition, yes, no } => write!(f, "(({ty})({condition} ? {yes} : {no}))"),
            Form::Convert { from, saturate: true } => write!(f, "convert_{ty}_sat({from})"),
            Form::Convert { from, .. } if self.number().lanes == 1 => write!(f, "({ty}){from}"),
            Form::Convert { from, .. } => write!(f, "convert_{ty}({from})"),
            Form::Reinterpret(from) => write!(f, "as_{ty}({from})"),
            Form::Swizzle(from, lanes) => write!(f, "({from}).s{}", lane_names(lanes)),
            Form::Concatenate(parts) => write!(f, "(({ty})({}))", join(parts)),
            Form::VectorLoad(from) => write!(f, "vload{}(0, {from})", self.number().lanes),
            Form::Null => write!(f, "(({ty})0)"),
            Form::Address { of, index, through_integer: false } => write!(f, "(({ty})&{of} + {index})"),
            Form::Address { of, index, through_integer: true } => {
                write!(f, "(({ty})((uintptr_t)({ty})&{of} + {index} * {}))", self.pointer().pointee.size())
            }
            Form::SamePointer(left, right) => write!(f, "({left} == {right})"),
            Form::Distance(left, right) => write!(f, "(int)({left} - {right})"),
        }
    }
}

/// The body of a function, as it is printed.
struct Body<'a> {
    kernel: &'a Kernel,
    result: Option<&'a Place>,
    text: String,
    indent: usize,
}

impl Body<'_> {
    fn line(&mut self, line: &str) {
        self.text += &format!("{:1$}{line}\n", "", 2 * (self.indent + 1));
    }

    fn nested(&mut self, opening: &str, inside: impl FnOnce(&mut Self)) {
        self.line(opening);
        self.indent += 1;
        inside(self);
        self.indent -= 1;
    }

    fn block(&mut self, block: &Block) {
        for statement in block {
            let last_line = self.action(&statement.action);
            self.line(&last_line);
        }
    }

    /// Prints all of an action but its last line, which it gives.
    fn action(&mut self, action: &Action) -> String {
        match action {
            Action::Assign(to, value) => format!("{to} = {value};"),
            Action::AssignLanes(to, lanes, value) => format!("{to}.s{} = {value};", lane_names(lanes)),
            Action::VectorStore { to, value } => format!("vstore{}({value}, 0, {to});", value.number().lanes),
            Action::Fill { to, unit, start } => format!("FILL({}any_{unit}, {to}, {start});", to.space),
            Action::Atomic { operation, on, operand, result } => {
                let name = ["add", "xor", "or", "and", "min", "max", "xchg"][*operation as usize];
                let assignment = result.as_ref().map(|result| format!("{result} = ")).unwrap_or_default();
                format!("{assignment}atomic_{name}({on}, {operand});")
            }
            Action::Call { function, arguments, result } => {
                format!("{result} = {}(in, {});", self.kernel.functions[*function].name, join(arguments))
            }
            Action::If(condition, yes, no) => {
                self.nested(&format!("if ({condition}) {{"), |body| body.block(yes));
                if !no.is_empty() {
                    self.nested("} else {", |body| body.block(no));
                }
                "}".into()
            }
            Action::Switch(selector, cases) => {
                self.line(&format!("switch ({selector}) {{"));
                for (index, (value, block)) in cases.iter().enumerate() {
                    let label = if index + 1 == cases.len() { "default:;".into() } else { format!("case {value}:;") };
                    self.nested(&label, |body| body.block(block));
                }
                "}".into()
            }
            Action::Loop { counter, limit, test_last: true, body: block } => {
                self.nested(&format!("{counter} = 0; do {{"), |body| body.block(block));
                format!("}} while (++{counter} < {limit});")
            }
            Action::Loop { counter, limit, body: block, .. } => {
                let opening = format!("for ({counter} = 0; {counter} < {limit}; {counter}++) {{");
                self.nested(&opening, |body| body.block(block));
                "}".into()
            }
            Action::Label(label) => format!("L{label}:;"),
            Action::Goto { label, fuel: Some(fuel) } => format!("if ({fuel}) {{ {fuel}--; goto L{label}; }}"),
            Action::Goto { label, fuel: None } => format!("goto L{label};"),
            Action::Break => "break;".into(),
            Action::Continue => "continue;".into(),
            Action::Return => format!("return {};", self.result.expect("only functions return")),
        }
    }

    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Each(block) => self.block(block),
                Step::Barrier { shift } => {
                    let (slot, size) = (&self.kernel.slot.name, self.kernel.group_size);
                    self.line("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);");
                    self.line(&format!("{slot} = ({slot} + {shift}) % {size};"));
                }
                Step::Repeat { count, at_most, steps } => {
                    let opening = match at_most {
                        1 => format!("if ({count}) {{"),
                        _ => format!("for (uint round = 0; round < {count}; round++) {{"),
                    };
                    self.nested(&opening, |body| body.steps(steps));
                    self.line("}");
                }
            }
        }
    }

    /// The text, after declarations of those variables that it names.
    fn with_declarations<'a>(self, variables: impl Iterator<Item = &'a Rc<Variable>>) -> String {
        let used = words(&self.text);
        let declared = variables.filter(|variable| used.contains(&*variable.name));
        declared.map(|variable| format!("  {variable};\n")).collect::<String>() + &self.text
    }
}

impl Kernel {
    fn function_source(&self, function: &Function) -> String {
        let mut body = Body { kernel: self, result: Some(&function.result), text: String::new(), indent: 0 };
        body.block(&function.body);
        body.line(&format!("return {};", function.result));
        let attribute = if function.noinline { "__attribute__((noinline)) " } else { "" };
        let (head, parameters) = (declaration(&function.result.ty, &function.name), join(&function.parameters));
        let body = body.with_declarations(function.variables.iter());
        format!("{attribute}{head}(global const uint *in, {parameters}) {{\n{body}}}\n")
    }

    /// The arguments are the input, the first local array, and then each global one.
    fn kernel_source(&self) -> String {
        let mut body = Body { kernel: self, result: None, text: String::new(), indent: 0 };
        body.line(&format!("uint {} = get_local_id(0);", self.slot.name));
        for array in self.in_space(Space::Global) {
            body.line(&format!("{} += get_group_id(0) * {};", array.name, self.group_size));
        }
        body.steps(&self.steps);
        let parameters = self.in_space(Space::Local).take(1).chain(self.in_space(Space::Global)).map(|array| {
            let Type::Array(element, _) = &array.ty else { unreachable!("shared variables are arrays") };
            format!("{}{}", array.space, declaration(element, &format!("(*{})", array.name)))
        });
        let body = body.with_declarations(self.in_space(Space::Local).skip(1).chain(self.in_space(Space::Private)));
        format!("kernel void {}(global const uint *restrict in, {}) {{\n{body}}}\n", self.name, join(parameters))
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut text = self.kernel_source();
        for function in self.functions.iter().rev() {
            if words(&text).contains(&*function.name) {
                text.insert_str(0, &self.function_source(function));
            }
        }
        self.records.iter().try_for_each(|record| writeln!(f, "{record}"))?;
        self.in_space(Space::Constant).try_for_each(|constant| writeln!(f, "{constant};"))?;
        f.write_str(&text)
    }
}

/// One source with all the kernels.
pub fn program<'a>(kernels: impl Iterator<Item = &'a Kernel>) -> String {
    let kernels: String = kernels.map(|kernel| format!("\n{kernel}")).collect();
    let used = words(&kernels);
    let mut source = format!(
        "#define FILL(unit, place, start) for (uint at = 0, from = start; at < sizeof place / sizeof(unit); at++) \\\n  \
         ((unit *)&place)[at] = (from + at) * {FILL_FACTOR:#x}u >> 5\n"
    );
    // Pointers go through these types, so that no cast breaks C's aliasing rules.
    for (signed, lane_bytes) in [false, true].into_iter().flat_map(|signed| [1, 2, 4, 8].map(|bytes| (signed, bytes))) {
        for number in LANE_COUNTS.map(|lanes| Number { signed, lane_bytes, lanes }) {
            if used.contains(&*format!("any_{number}")) {
                source += &format!("typedef {number} __attribute__((may_alias)) any_{number};\n");
            }
        }
    }
    source + &kernels
}
