//! R's expressions, before they are given a meaning. More is parsed than a formula may hold, so that
//! a refusal can name the whole of what it refuses.

use std::ops::Range;

use winnow::ascii::{digit0, digit1};
use winnow::combinator::{
    alt, cut_err, delimited, eof, fail, not, opt, preceded, repeat, separated, terminated,
};
use winnow::error::{ContextError, ErrMode};
use winnow::stream::Location;
use winnow::token::{any, none_of, one_of, take_till, take_while};
use winnow::{LocatingSlice, Parser};

use crate::error::{Error, Result, excerpt, position};

/// The longest formula, in bytes: room to name some 50,000 columns.
pub const MAX_LENGTH: usize = 1_000_000;
/// The deepest nesting of parentheses, calls, signs and powers, which bounds the use of the stack.
pub const MAX_DEPTH: usize = 32;

/// An expression, and where it is in the formula.
#[derive(Clone, Debug)]
pub(crate) struct Node<'a> {
    pub kind: Kind<'a>,
    source: &'a str,
    span: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind<'a> {
    Name(String),
    Number(f64),
    Text(String),
    /// The function's name includes its package, if one is given.
    Call(&'a str, Vec<Argument<'a>>),
    Parentheses(Box<Node<'a>>),
    Prefix(&'a str, Box<Node<'a>>),
    /// Operators of equal precedence, from left to right. A list keeps a long sum off the stack.
    Chain(Box<Node<'a>>, Vec<(&'a str, Node<'a>)>),
}

#[derive(Clone, Debug)]
pub(crate) struct Argument<'a> {
    pub name: Option<&'a str>,
    pub value: Node<'a>,
}

impl<'a> Node<'a> {
    /// The expression as it was written.
    pub fn text(&self) -> &'a str {
        self.source[self.span.clone()].trim_end()
    }

    pub fn refuse(&self, reason: impl Into<String>) -> Error {
        let position = position(self.source, self.span.start);
        Error::Unsupported { position, text: excerpt(self.text()), reason: reason.into() }
    }

    /// The column that this names, if it is no more than a name.
    pub fn column(&self) -> Option<String> {
        match &self.kind {
            Kind::Name(name) if name != "." => Some(name.clone()),
            _ => None,
        }
    }

    /// The value of a number, with or without a minus sign.
    pub fn number(&self) -> Option<f64> {
        match &self.kind {
            Kind::Number(value) => Some(*value),
            Kind::Prefix("-", operand) => operand.number().map(|value| -value),
            _ => None,
        }
    }

    /// The value of a whole number that is not zero, and no further from zero than `limit`.
    pub fn whole(&self, limit: usize) -> Option<i32> {
        let allowed =
            |value: &f64| value.fract() == 0.0 && (1.0..=limit as f64).contains(&value.abs());
        self.number().filter(allowed).map(|value| value as i32)
    }

    /// The two sides of one use of an operator.
    pub fn sides(&self, operator: &str) -> Option<(&Self, &Self)> {
        match &self.kind {
            Kind::Chain(left, rest) if rest.len() == 1 && rest[0].0 == operator => {
                Some((left, &rest[0].1))
            }
            _ => None,
        }
    }

    /// The function that this calls, without the name of the package that it is known to be in.
    pub fn function(&self) -> Option<&'a str> {
        let Kind::Call(name, _) = self.kind else { return None };
        Some(match name.split_once("::") {
            Some(
                ("splines", bare @ "ns") | ("survival", bare @ ("Surv" | "strata" | "cluster")),
            ) => bare,
            _ => name,
        })
    }

    /// A call's arguments, if none has a name.
    pub fn unnamed_arguments(&self) -> Option<Vec<&Self>> {
        let Kind::Call(_, arguments) = &self.kind else { return None };
        arguments
            .iter()
            .map(|argument| argument.name.is_none().then_some(&argument.value))
            .collect()
    }

    /// A call's arguments, matched to parameters as R does: by name, and then by position.
    pub fn arguments<const N: usize>(&self, parameters: [&str; N]) -> Option<[Option<&Self>; N]> {
        let Kind::Call(_, arguments) = &self.kind else { return None };
        let mut matched = [None; N];
        for argument in arguments.iter().filter(|argument| argument.name.is_some()) {
            let place =
                parameters.iter().position(|&parameter| Some(parameter) == argument.name)?;
            if matched[place].replace(&argument.value).is_some() {
                return None;
            }
        }
        for argument in arguments.iter().filter(|argument| argument.name.is_none()) {
            *matched.iter_mut().find(|place| place.is_none())? = Some(&argument.value);
        }
        Some(matched)
    }

    /// The argument of a call that has just one.
    pub fn only_argument(&self) -> Option<&Self> {
        self.arguments(["x"])?[0]
    }
}

/// The two sides of a formula.
pub(crate) fn parse(source: &str) -> Result<(Node<'_>, Node<'_>)> {
    if source.len() > MAX_LENGTH {
        return Err(Error::TooLong(source.len()));
    }
    let grammar = Grammar { source, depth: 0 };
    let response =
        (space, not(alt(("~", eof))).context("a response, as in y ~ x"), grammar.expression());
    let tilde = token("~").context("an operator or the ~ that follows the response");
    let end = eof.context("an operator; a name with spaces or signs goes in `back quotes`");
    let parsed = (response, tilde, grammar.expression(), end).parse(LocatingSlice::new(source));
    parsed.map(|((_, (), left), _, right, _)| (left, right)).map_err(|error| {
        let rest = &source[error.offset()..];
        let position = position(source, error.offset());
        match error.inner().context().next().copied().unwrap_or("a term") {
            TOO_DEEP => {
                let reason = format!("it is nested more than {MAX_DEPTH} deep");
                Error::Unsupported { position, text: excerpt(rest), reason }
            }
            expected => {
                let found =
                    if rest.is_empty() { "its end".into() } else { format!("'{}'", excerpt(rest)) };
                Error::Syntax { position, found, expected: expected.into() }
            }
        }
    })
}

type Input<'a> = LocatingSlice<&'a str>;
/// The context is what was expected.
type Failure = ErrMode<ContextError<&'static str>>;
type Parsed<T> = std::result::Result<T, Failure>;

const TOO_DEEP: &str = "less nesting";

/// R's left-associative operators, from the loosest to the tightest.
#[derive(Clone, Copy)]
enum Level {
    Logical,
    Comparison,
    Sum,
    Product,
    Percent,
    Colon,
}

impl Level {
    fn tighter(self) -> Option<Self> {
        [Self::Comparison, Self::Sum, Self::Product, Self::Percent, Self::Colon]
            .get(self as usize)
            .copied()
    }

    fn operator<'a>(self, input: &mut Input<'a>) -> Parsed<&'a str> {
        match self {
            Self::Logical => alt(("||", "|", "&&", "&")).parse_next(input),
            Self::Comparison => alt(("==", "!=", "<=", ">=", "<", ">")).parse_next(input),
            Self::Sum => alt(("+", "-")).parse_next(input),
            Self::Product => alt(("*", "/")).parse_next(input),
            Self::Percent => ('%', take_till(0.., '%'), '%').take().parse_next(input),
            Self::Colon => ":".parse_next(input),
        }
    }
}

/// The rules that nest. Each takes the space that follows what it reads.
#[derive(Clone, Copy)]
struct Grammar<'a> {
    source: &'a str,
    depth: usize,
}

impl<'a> Grammar<'a> {
    fn deeper(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }

    fn node(self, kind: Kind<'a>, start: usize, input: &Input<'a>) -> Node<'a> {
        Node { kind, source: self.source, span: start..input.current_token_start() }
    }

    fn expression(self) -> impl Parser<Input<'a>, Node<'a>, Failure> {
        move |input: &mut Input<'a>| self.chain(Level::Logical, input)
    }

    fn chain(self, level: Level, input: &mut Input<'a>) -> Parsed<Node<'a>> {
        let operand = |input: &mut Input<'a>| match level.tighter() {
            Some(tighter) => self.chain(tighter, input),
            None => self.signed(input),
        };
        let first = operand(input)?;
        let operator = token(|input: &mut Input<'a>| level.operator(input));
        let rest: Vec<_> = repeat(0.., (operator, cut_err(operand))).parse_next(input)?;
        let start = first.span.start;
        Ok(if rest.is_empty() {
            first
        } else {
            self.node(Kind::Chain(first.into(), rest), start, input)
        })
    }

    /// An operand, with its signs and its exponent.
    fn signed(self, input: &mut Input<'a>) -> Parsed<Node<'a>> {
        if self.depth > MAX_DEPTH {
            return cut_err(fail.context(TOO_DEEP)).parse_next(input);
        }
        let start = input.current_token_start();
        let mut inner = cut_err(|input: &mut Input<'a>| self.deeper().signed(input));
        if let Some(sign) = opt(token(alt(("-", "+", "!")))).parse_next(input)? {
            let operand = inner.parse_next(input)?;
            return Ok(self.node(Kind::Prefix(sign, operand.into()), start, input));
        }
        let kind = self.operand(input)?;
        let base = self.node(kind, start, input);
        Ok(match opt((token("^"), inner)).parse_next(input)? {
            Some(power) => self.node(Kind::Chain(base.into(), vec![power]), start, input),
            None => base,
        })
    }

    fn operand(self, input: &mut Input<'a>) -> Parsed<Kind<'a>> {
        let close = || token(")").context("an operator or a closing parenthesis");
        let argument_name = terminated(token(identifier), token(('=', not('='))));
        let argument = (opt(argument_name), self.deeper().expression())
            .map(|(name, value)| Argument { name, value });
        let function = token((identifier, opt(("::", identifier))).take());
        let arguments = preceded(
            token("("),
            cut_err(terminated(separated(0.., argument, token(",")), close())),
        );
        let parentheses =
            preceded(token("("), cut_err(terminated(self.deeper().expression(), close())));
        alt((
            token(number).map(Kind::Number),
            (function, arguments).map(|(name, arguments)| Kind::Call(name, arguments)),
            token(identifier).map(|name| Kind::Name(name.into())),
            token(quoted('`')).map(Kind::Name),
            token(alt((quoted('"'), quoted('\'')))).map(Kind::Text),
            parentheses.map(|inner| Kind::Parentheses(inner.into())),
            fail.context("a name, a number or an opening parenthesis"),
        ))
        .parse_next(input)
    }
}

fn space(input: &mut Input<'_>) -> Parsed<()> {
    take_while(0.., char::is_whitespace).void().parse_next(input)
}

fn token<'a, T>(parser: impl Parser<Input<'a>, T, Failure>) -> impl Parser<Input<'a>, T, Failure> {
    terminated(parser, space)
}

fn identifier<'a>(input: &mut Input<'a>) -> Parsed<&'a str> {
    let first = one_of(|c: char| c.is_alphabetic() || c == '.');
    let rest = take_while(0.., |c: char| c.is_alphanumeric() || c == '.' || c == '_');
    (not(('.', digit1)), first, rest).take().parse_next(input)
}

fn number(input: &mut Input<'_>) -> Parsed<f64> {
    let digits = alt(((digit1, opt(('.', digit0))).void(), ('.', digit1).void()));
    let exponent = (one_of(['e', 'E']), opt(one_of(['+', '-'])), digit1);
    let value = (digits, opt(exponent)).take().parse_to().verify(|value: &f64| value.is_finite());
    terminated(value, opt('L')).parse_next(input)
}

fn quoted<'a>(quote: char) -> impl Parser<Input<'a>, String, Failure> {
    let escaped = preceded('\\', any).map(|c| match c {
        'n' => '\n',
        't' => '\t',
        other => other,
    });
    delimited(
        quote,
        repeat(0.., alt((escaped, none_of([quote, '\\'])))),
        cut_err(quote.context("a closing quote")),
    )
}

/// Whether R writes this name without back quotes.
pub(crate) fn is_syntactic(name: &str) -> bool {
    const RESERVED: &str =
        "if else repeat while function for in next break TRUE FALSE NULL Inf NaN NA";
    identifier.parse(LocatingSlice::new(name)).is_ok()
        && !RESERVED.split(' ').any(|word| word == name)
}
