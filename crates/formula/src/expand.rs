//! The algebra of terms, in which a term is a set of variables.

use std::collections::{HashMap, HashSet};

use crate::error::{Error, Result};
use crate::variable::Variable;

/// How many terms an expansion may form, repeats included, beyond the columns of one `.`.
/// That is enough for all pairs of 999 columns, and takes under a second.
pub const MAX_TERMS: usize = 1_000_000;
/// The most variables in one term. The interaction of so many two-level factors has 65,536 cells.
pub const MAX_DEGREE: usize = 16;

/// The part of a formula that has coefficients.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expression {
    Dot,
    Variable(Variable),
    Sum(Vec<(Sign, Self)>),
    Product(Box<Self>, Vec<(Operator, Self)>),
    Power(Box<Self>, usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sign {
    Plus,
    Minus,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operator {
    /// `a:b`
    Interact,
    /// `a * b`
    Cross,
    /// `a / b`
    Nest,
    /// `a %in% b`
    Within,
}

impl Expression {
    /// The dots and variables, from left to right.
    pub fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::Dot | Self::Variable(_) => vec![self],
            Self::Sum(parts) => parts.iter().flat_map(|(_, part)| part.leaves()).collect(),
            Self::Product(first, rest) => first
                .leaves()
                .into_iter()
                .chain(rest.iter().flat_map(|(_, part)| part.leaves()))
                .collect(),
            Self::Power(base, _) => base.leaves(),
        }
    }
}

/// The indices of its variables, ascending.
type Term = Vec<usize>;

/// The variables that are in some term, and the terms, both in R's order.
pub(crate) fn expand(expression: &Expression, dot: &[&str]) -> Result<(Vec<Variable>, Vec<Term>)> {
    let mut expansion = Expansion {
        dot,
        variables: Vec::new(),
        index_of_label: HashMap::new(),
        allowance: MAX_TERMS + dot.len(),
    };
    let mut terms = expansion.terms(expression)?;
    terms.sort_by_key(Vec::len);

    let mut used = vec![false; expansion.variables.len()];
    terms.iter().flatten().for_each(|&index| used[index] = true);
    let (mut variables, mut new_index) = (Vec::new(), Vec::new());
    for (variable, used) in expansion.variables.into_iter().zip(used) {
        new_index.push(variables.len());
        variables.extend(used.then_some(variable));
    }
    terms.iter_mut().flatten().for_each(|index| *index = new_index[*index]);
    Ok((variables, terms))
}

struct Expansion<'a> {
    dot: &'a [&'a str],
    variables: Vec<Variable>,
    index_of_label: HashMap<String, usize>,
    /// How many more terms may be formed.
    allowance: usize,
}

impl Expansion<'_> {
    /// An expression's terms, without repeats.
    fn terms(&mut self, expression: &Expression) -> Result<Vec<Term>> {
        match expression {
            Expression::Dot => {
                self.spend(self.dot.len())?;
                Ok(distinct(
                    self.dot
                        .iter()
                        .map(|column| self.main_effect(Variable::plain(column)))
                        .collect(),
                ))
            }
            Expression::Variable(variable) => Ok(vec![self.main_effect(variable.clone())]),
            Expression::Sum(parts) => self.sum(parts),
            Expression::Product(first, rest) => {
                rest.iter().try_fold(self.terms(first)?, |left, (operator, right)| {
                    let right = self.terms(right)?;
                    self.join(left, *operator, right)
                })
            }
            Expression::Power(base, power) => {
                let base = self.terms(base)?;
                (1..*power)
                    .try_fold(base.clone(), |lower, _| self.pairs(&base, &lower).map(distinct))
            }
        }
    }

    fn main_effect(&mut self, variable: Variable) -> Term {
        let index = self.index_of_label.entry(variable.label().into()).or_insert_with(|| {
            self.variables.push(variable);
            self.variables.len() - 1
        });
        vec![*index]
    }

    /// A term keeps the place at which it was first added since it was last taken away.
    fn sum(&mut self, parts: &[(Sign, Expression)]) -> Result<Vec<Term>> {
        let mut places = HashMap::new();
        let mut next = 0_usize..;
        for (sign, part) in parts {
            for (term, place) in self.terms(part)?.into_iter().zip(&mut next) {
                match sign {
                    Sign::Plus => _ = places.entry(term).or_insert(place),
                    Sign::Minus => _ = places.remove(&term),
                }
            }
        }
        let mut terms: Vec<_> = places.into_iter().collect();
        terms.sort_unstable_by_key(|(_, place)| *place);
        Ok(terms.into_iter().map(|(term, _)| term).collect())
    }

    fn join(&mut self, left: Vec<Term>, operator: Operator, right: Vec<Term>) -> Result<Vec<Term>> {
        self.spend(left.len())?;
        Ok(distinct(match operator {
            Operator::Interact => self.pairs(&left, &right)?,
            Operator::Within => self.pairs(&left, &[union(&right)?])?,
            Operator::Cross => {
                let interactions = self.pairs(&left, &right)?;
                left.into_iter().chain(right).chain(interactions).collect()
            }
            Operator::Nest => {
                let nested = self.pairs(&[union(&left)?], &right)?;
                left.into_iter().chain(nested).collect()
            }
        }))
    }

    /// The interaction of each term on the left with each on the right.
    fn pairs(&mut self, left: &[Term], right: &[Term]) -> Result<Vec<Term>> {
        self.spend(left.len().saturating_mul(right.len()))?;
        left.iter()
            .flat_map(|first| right.iter().map(move |second| union([first, second])))
            .collect()
    }

    /// Called before the terms are formed, so that too many are refused at once.
    fn spend(&mut self, terms: usize) -> Result<()> {
        self.allowance = self.allowance.checked_sub(terms).ok_or(Error::TooManyTerms)?;
        Ok(())
    }
}

fn union<'a>(terms: impl IntoIterator<Item = &'a Term>) -> Result<Term> {
    let mut union: Term = terms.into_iter().flatten().copied().collect();
    union.sort_unstable();
    union.dedup();
    if union.len() > MAX_DEGREE { Err(Error::DegreeTooHigh) } else { Ok(union) }
}

fn distinct(terms: Vec<Term>) -> Vec<Term> {
    let mut seen = HashSet::new();
    terms.iter().filter(|term| seen.insert(*term)).cloned().collect()
}
