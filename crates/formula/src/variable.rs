//! A function of one column, and the label that R gives it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::spline::{MAX_SPLINE_COLUMNS, SplineOptions};
use crate::syntax::{Kind, Node, is_syntactic};

/// Beyond this, the powers of ordinary measurements overflow, or lose every digit of the small ones.
const MAX_POWER: usize = 32;

/// A function of one column. It is displayed as R labels it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    /// The column's name, without back quotes.
    pub column: String,
    /// What is done to the column.
    pub function: Function,
    label: String,
}

/// What a formula does to a column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Function {
    /// Nothing.
    Identity,
    /// `log(x)`.
    Log,
    /// `log1p(x)`.
    Log1p,
    /// `I(x^k)`, where k is not zero.
    Power(i32),
    /// `factor(x)` or `as.factor(x)`.
    Factor,
    /// `ns(x, ...)`.
    Spline(SplineOptions),
}

impl Variable {
    /// A column as it is.
    pub fn plain(column: &str) -> Self {
        Self { column: column.into(), function: Function::Identity, label: quote_name(column) }
    }

    /// R's label, such as `ns(age, df = 3)`. A name has back quotes where R gives it them.
    pub fn label(&self) -> &str {
        &self.label
    }

    pub(crate) fn read(node: &Node) -> Result<Self> {
        if let Some(column) = node.column() {
            return Ok(Self::plain(&column));
        }
        let of_column = |function| node.only_argument()?.column().zip(Some(function));
        let (read, usage) = match node.function() {
            Some("log") => {
                (of_column(Function::Log), "log takes one column; log1p(x) is log(x + 1)")
            }
            Some("log1p") => (of_column(Function::Log1p), "log1p takes one column"),
            Some("factor" | "as.factor") => {
                (of_column(Function::Factor), "factor takes one column, and nothing else")
            }
            Some("I") => (power(node), "I takes a small whole power of one column, as in I(x^2)"),
            Some("ns") => return spline(node),
            Some(_) => (None, "the functions of a column are log, log1p, I, factor and ns"),
            None => (None, "a term is made of columns, joined by + - * : / ^ or %in%"),
        };
        let (column, function) = read.ok_or_else(|| node.refuse(usage))?;
        Ok(Self { column, function, label: deparse(node) })
    }

    /// A column or its logarithm, as a response or an offset may be.
    pub(crate) fn read_plain_or_log(node: &Node) -> Option<Self> {
        let variable = Self::read(node).ok()?;
        matches!(variable.function, Function::Identity | Function::Log | Function::Log1p)
            .then_some(variable)
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.label)
    }
}

fn power(call: &Node) -> Option<(String, Function)> {
    let (base, exponent) = call.only_argument()?.sides("^")?;
    Some((base.column()?, Function::Power(exponent.whole(MAX_POWER)?)))
}

fn spline(call: &Node) -> Result<Variable> {
    let usage = || {
        call.refuse(
            "ns takes a column, then df or knots = c(...), and optionally Boundary.knots = c(a, b)",
        )
    };
    // R's fourth parameter is listed so that positions agree with R's.
    let Some([Some(x), df, knots, None, boundary]) =
        call.arguments(["x", "df", "knots", "intercept", "Boundary.knots"])
    else {
        return Err(usage());
    };
    let mut options = match (df, knots) {
        (None, None) => SplineOptions::with_df(1),
        (Some(df), None) => {
            let whole = df.whole(MAX_SPLINE_COLUMNS).and_then(|df| usize::try_from(df).ok());
            let reason = format!("a spline's df is a whole number from 1 to {MAX_SPLINE_COLUMNS}");
            SplineOptions::with_df(whole.ok_or_else(|| df.refuse(reason))?)
        }
        (None, Some(knots)) => SplineOptions::with_knots(numbers(knots).ok_or_else(usage)?),
        (Some(_), Some(_)) => return Err(usage()),
    };
    if let Some(boundary) = boundary {
        options = options
            .boundary(numbers(boundary).and_then(|ends| ends.try_into().ok()).ok_or_else(usage)?);
    }
    Ok(Variable {
        column: x.column().ok_or_else(usage)?,
        function: Function::Spline(options),
        label: deparse(call),
    })
}

/// A number, or `c(...)` of numbers.
fn numbers(node: &Node) -> Option<Vec<f64>> {
    match node.function() {
        Some("c") => node.unnamed_arguments()?.into_iter().map(Node::number).collect(),
        _ => Some(vec![node.number()?]),
    }
}

/// A variable's expression, spaced as R prints it. The only operator that a variable holds is `^`.
fn deparse(node: &Node) -> String {
    match &node.kind {
        Kind::Name(name) => quote_name(name),
        Kind::Number(value) => deparse_number(*value),
        Kind::Call(function, arguments) => {
            let written = arguments.iter().map(|argument| match argument.name {
                Some(name) => format!("{name} = {}", deparse(&argument.value)),
                None => deparse(&argument.value),
            });
            format!("{function}({})", written.collect::<Vec<_>>().join(", "))
        }
        Kind::Prefix(sign, operand) => format!("{sign}{}", deparse(operand)),
        Kind::Chain(first, rest) => {
            rest.iter().fold(deparse(first), |text, (sign, next)| text + sign + &deparse(next))
        }
        Kind::Text(_) | Kind::Parentheses(_) => node.text().into(),
    }
}

/// R prints 15 significant digits, in scientific notation only if that is shorter.
fn deparse_number(value: f64) -> String {
    let rounded: f64 = format!("{value:.14e}").parse().unwrap_or(value);
    let (fixed, scientific) = (rounded.to_string(), format!("{rounded:e}"));
    let scientific = match (scientific.split_once("e-"), scientific.split_once('e')) {
        (Some((digits, exponent)), _) => format!("{digits}e-{exponent:0>2}"),
        (_, Some((digits, exponent))) => format!("{digits}e+{exponent:0>2}"),
        _ => scientific,
    };
    if scientific.len() < fixed.len() { scientific } else { fixed }
}

fn quote_name(name: &str) -> String {
    if is_syntactic(name) {
        return name.into();
    }
    format!(
        "`{}`",
        name.replace('\\', r"\\").replace('`', r"\`").replace('\n', r"\n").replace('\t', r"\t")
    )
}
