//! What a formula means: its response, its terms, and the parts that stand apart from them.

use std::collections::HashSet;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::expand::{Expression, MAX_DEGREE, Operator, Sign, expand};
use crate::response::Response;
use crate::syntax::{self, Kind, Node};
use crate::terms::Terms;
use crate::variable::Variable;

/// A model in R's notation.
#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    /// The left side.
    pub response: Response,
    /// The argument of each `offset(...)`: a column, or its `log` or `log1p`. They add up.
    pub offsets: Vec<Variable>,
    /// The columns in `strata(...)`. Each combination of their values is a stratum.
    pub strata: Vec<String>,
    /// The column in `cluster(...)`.
    pub cluster: Option<String>,
    /// The term with a bar.
    pub random: Option<Random>,
    intercept: bool,
    fixed: Expression,
}

/// A random intercept and any random slopes, as in `(1 + time | id)`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Random {
    /// The column that says whose each row is.
    pub group: String,
    /// The columns whose slopes vary between groups.
    pub slopes: Vec<String>,
}

impl Formula {
    /// Reads a formula, such as `y ~ log(dose) * sex`.
    pub fn parse(text: &str) -> Result<Self> {
        let (left, right) = syntax::parse(text)?;
        let mut formula = Self {
            response: Response::read(&left)?,
            offsets: Vec::new(),
            strata: Vec::new(),
            cluster: None,
            random: None,
            intercept: true,
            fixed: Expression::Sum(Vec::new()),
        };
        formula.fixed = formula.read(&right, Some(Sign::Plus))?;
        // R counts a repeated term once.
        let (mut offsets, mut strata) = (HashSet::new(), HashSet::new());
        formula.offsets.retain(|offset| offsets.insert(offset.to_string()));
        formula.strata.retain(|column| strata.insert(column.clone()));
        Ok(formula)
    }

    /// The terms, given the columns that `.` may stand for.
    ///
    /// `.` leaves out the columns of the response, the strata, the cluster and the random effects' group.
    /// As in R, it does not leave out those of an offset.
    pub fn expand(&self, dot: &[String]) -> Result<Terms> {
        let taken: HashSet<&str> =
            self.response.columns().into_iter().chain(self.grouping_columns()).collect();
        let dot: Vec<&str> =
            dot.iter().map(String::as_str).filter(|column| !taken.contains(column)).collect();
        let (variables, terms) = expand(&self.fixed, &dot)?;
        let outcomes = self.response.outcomes();
        match variables.iter().find(|variable| outcomes.contains(&variable.column.as_str())) {
            Some(outcome) => Err(Error::ResponseAsPredictor(outcome.column.clone())),
            None => Ok(Terms { intercept: self.intercept, variables, terms }),
        }
    }

    /// Every column that is named, once. That includes the response, and terms that are taken away.
    pub fn columns(&self) -> Vec<&str> {
        let mut columns = self.response.columns();
        columns.extend(self.fixed.leaves().into_iter().filter_map(|leaf| match leaf {
            Expression::Variable(variable) => Some(variable.column.as_str()),
            _ => None,
        }));
        columns.extend(self.offsets.iter().map(|offset| offset.column.as_str()));
        columns.extend(self.random.iter().flat_map(|random| &random.slopes).map(String::as_str));
        columns.extend(self.grouping_columns());
        let mut seen = HashSet::new();
        columns.retain(|column| seen.insert(*column));
        columns
    }

    /// Whether there is a `.`, so that columns which are not named may be needed too.
    pub fn has_dot(&self) -> bool {
        self.fixed.leaves().contains(&&Expression::Dot)
    }

    fn grouping_columns(&self) -> impl Iterator<Item = &str> {
        let group = self.random.as_ref().map(|random| &random.group);
        self.strata.iter().chain(&self.cluster).chain(group).map(String::as_str)
    }

    /// Reads a part of the right side. Its sign says whether it is added to the model or taken
    /// from it, and it has none within an interaction.
    fn read(&mut self, node: &Node, sign: Option<Sign>) -> Result<Expression> {
        let nothing = Expression::Sum(Vec::new());
        match &node.kind {
            Kind::Name(name) if name == "." => Ok(Expression::Dot),
            Kind::Number(value) => {
                let Some(sign) = sign.filter(|_| *value == 0.0 || *value == 1.0) else {
                    return Err(
                        node.refuse("the only numbers that are terms are 0 and 1, on their own")
                    );
                };
                self.intercept = (*value == 1.0) == (sign == Sign::Plus);
                Ok(nothing)
            }
            _ if is_special(node) => {
                if sign != Some(Sign::Plus) {
                    return Err(node.refuse("it can only be added, as a term on its own"));
                }
                self.read_special(node).map(|()| nothing)
            }
            Kind::Parentheses(inner) => self.read(inner, sign),
            // R reads -a:b as (-a):b, which is nothing at all.
            Kind::Prefix("-", _) if sign.is_none() => {
                Err(node.refuse("an interaction cannot start with a minus"))
            }
            Kind::Prefix(operator @ ("+" | "-"), operand) => {
                self.read_sum([(*operator, &**operand)], sign)
            }
            Kind::Chain(first, rest) => match rest[0].0 {
                "+" | "-" => {
                    let rest = rest.iter().map(|(operator, operand)| (*operator, operand));
                    self.read_sum([("+", &**first)].into_iter().chain(rest), sign)
                }
                "^" => {
                    let power = rest[0].1.whole(MAX_DEGREE).filter(|&power| power > 0);
                    let reason = format!("^ takes a whole number from 1 to {MAX_DEGREE}");
                    let power = power.ok_or_else(|| node.refuse(reason))?;
                    match self.read(first, None)? {
                        // R reads x^2 as x, which is never what was meant.
                        Expression::Variable(_) => {
                            Err(node.refuse("the power of a column is written I(x^2)"))
                        }
                        base => Ok(Expression::Power(base.into(), power as usize)),
                    }
                }
                "|" | "||" => Err(node.refuse(
                    "random effects go in parentheses, with one bar, as in (1 + time | id), and are always correlated",
                )),
                _ => self.read_product(node, first, rest),
            },
            _ => Variable::read(node).map(Expression::Variable),
        }
    }

    fn read_sum<'a>(
        &mut self,
        operands: impl IntoIterator<Item = (&'a str, &'a Node<'a>)>,
        outer: Option<Sign>,
    ) -> Result<Expression> {
        let parts = operands.into_iter().map(|(operator, operand)| {
            let sign = if operator == "+" { Sign::Plus } else { Sign::Minus };
            let overall = outer.map(|outer| if outer == sign { Sign::Plus } else { Sign::Minus });
            Ok((sign, self.read(operand, overall)?))
        });
        parts.collect::<Result<_>>().map(Expression::Sum)
    }

    fn read_product(
        &mut self,
        whole: &Node,
        first: &Node,
        rest: &[(&str, Node)],
    ) -> Result<Expression> {
        let first = self.read(first, None)?;
        let rest = rest.iter().map(|(operator, operand)| {
            let operator = match *operator {
                ":" => Operator::Interact,
                "*" => Operator::Cross,
                "/" => Operator::Nest,
                "%in%" => Operator::Within,
                other => {
                    return Err(whole
                        .refuse(format!("{} does not join terms", crate::error::excerpt(other))));
                }
            };
            Ok((operator, self.read(operand, None)?))
        });
        Ok(Expression::Product(first.into(), rest.collect::<Result<_>>()?))
    }

    fn read_special(&mut self, node: &Node) -> Result<()> {
        match node.function() {
            Some("offset") => {
                let offset = node.only_argument().and_then(Variable::read_plain_or_log);
                self.offsets
                    .push(offset.ok_or_else(|| {
                        node.refuse("offset takes a column, or its log or log1p")
                    })?);
            }
            Some("strata") => {
                let arguments = node.unnamed_arguments().filter(|arguments| !arguments.is_empty());
                let columns: Option<Vec<_>> =
                    arguments.and_then(|all| all.into_iter().map(Node::column).collect());
                self.strata.extend(
                    columns.ok_or_else(|| node.refuse("strata takes one or more columns"))?,
                );
            }
            Some(_) => {
                let column =
                    node.only_argument().and_then(Node::column).filter(|_| self.cluster.is_none());
                self.cluster = Some(
                    column.ok_or_else(|| node.refuse("a model has one cluster, of one column"))?,
                );
            }
            None if self.random.is_some() => {
                return Err(node.refuse("a model has one term of random effects"));
            }
            None => {
                let usage = "random effects are an intercept and the slopes of columns, for one grouping column, \
                             as in (1 + time | id)";
                self.random = Some(random(node).ok_or_else(|| node.refuse(usage))?);
            }
        }
        Ok(())
    }
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

/// Whether this is a part of the model that has no coefficient.
fn is_special(node: &Node) -> bool {
    matches!(node.function(), Some("offset" | "strata" | "cluster")) || sides_of_bar(node).is_some()
}

fn sides_of_bar<'a>(node: &'a Node) -> Option<(&'a Node<'a>, &'a Node<'a>)> {
    let Kind::Parentheses(inner) = &node.kind else { return None };
    inner.sides("|")
}

fn random(node: &Node) -> Option<Random> {
    let (effects, group) = sides_of_bar(node)?;
    let effects: Vec<&Node> = match &effects.kind {
        Kind::Chain(first, rest) if rest.iter().all(|(operator, _)| *operator == "+") => {
            [&**first].into_iter().chain(rest.iter().map(|(_, effect)| effect)).collect()
        }
        _ => vec![effects],
    };
    let slopes = effects.into_iter().filter(|effect| effect.number() != Some(1.0));
    let mut slopes: Vec<String> = slopes.map(Node::column).collect::<Option<_>>()?;
    let mut seen = HashSet::new();
    slopes.retain(|slope| seen.insert(slope.clone()));
    Some(Random { group: group.column()?, slopes })
}
