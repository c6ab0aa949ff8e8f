//! What enters or leaves the model: a lone column, or a group of columns.
//!
//! A lone column's term has that column's number. The groups' numbers follow the last column's.

use std::collections::{BTreeMap, BTreeSet};

use optim::{ColumnGroup, Sample};

use crate::Error;

/// Columns that are in or out together, or one column that takes part in an interaction.
pub(crate) struct Group {
    pub columns: Vec<usize>,
    /// The columns of its lower-order terms, and those of the terms that are not forced.
    pub brings: Vec<usize>,
    pub parents: Vec<usize>,
}

pub(crate) struct Terms {
    /// The terms that are always in, and those that may be, in increasing order. A group comes
    /// after its parents. Constant and excluded columns are in none.
    pub forced: Vec<usize>,
    pub free: Vec<usize>,
    /// Each term's prior factor.
    pub factors: Vec<f64>,
    groups: Vec<Group>,
}

impl Terms {
    pub fn new(sample: &Sample, mut factors: Vec<f64>, given: &[ColumnGroup]) -> Self {
        let columns = factors.len();
        for group in given {
            let is_excluded = |&j: &usize| factors[j].is_infinite() && sample.moments(j).sd > 0.0;
            if group.brings.iter().any(is_excluded) {
                group.columns.iter().for_each(|&j| factors[j] = f64::INFINITY);
            }
        }
        let usable = Vec::from_iter(
            (0..columns).map(|j| factors[j].is_finite() && sample.inverse_scale(j) > 0.0),
        );
        let usable_of = |all: &[usize]| Vec::from_iter(all.iter().copied().filter(|&j| usable[j]));
        for group in given {
            if usable_of(&group.columns).iter().any(|&j| factors[j] == 0.0) {
                group.brings.iter().for_each(|&j| factors[j] = 0.0);
            }
        }

        let brought = BTreeSet::from_iter(given.iter().flat_map(|group| usable_of(&group.brings)));
        let mut lone = usable.clone();
        let mut parts = Vec::new();
        for group in given {
            // Forcing one gene of a pathway leaves the rest to be judged together.
            let (forced, free): (Vec<usize>, Vec<usize>) =
                usable_of(&group.columns).into_iter().partition(|&j| factors[j] == 0.0);
            let least = if group.brings.is_empty() { 2 } else { 1 };
            for own in [forced, free].into_iter().filter(|own| own.len() >= least) {
                own.iter().for_each(|&j| lone[j] = false);
                parts.push((own, &group.brings[..]));
            }
        }
        for &column in &brought {
            if lone[column] && factors[column] > 0.0 {
                lone[column] = false;
                parts.push((vec![column], &[]));
            }
        }
        parts.sort_by_key(|(own, brings)| (brings.len(), own[0]));

        let (mut groups, mut free_term_of) = (Vec::new(), BTreeMap::new());
        for (own, brings) in parts {
            let factor = own.iter().map(|&j| factors[j] / own.len() as f64).sum();
            if factor > 0.0 {
                free_term_of.extend(own.iter().map(|&j| (j, factors.len())));
            }
            factors.push(factor);
            let parents = BTreeSet::from_iter(brings.iter().filter_map(|j| free_term_of.get(j)));
            let parents = parents.into_iter().copied().collect();
            groups.push(Group { columns: own, brings: usable_of(brings), parents });
        }
        let all = (0..factors.len()).filter(|&term| term >= columns || lone[term]);
        let (forced, free) = all.partition(|&term| factors[term] == 0.0);
        Self { forced, free, factors, groups }
    }

    /// The term's group, unless it is a lone column.
    pub fn group(&self, term: usize) -> Option<&Group> {
        self.groups.get(term.checked_sub(self.factors.len() - self.groups.len())?)
    }

    pub fn columns<'s>(&'s self, term: &'s usize) -> &'s [usize] {
        self.group(*term).map_or(std::slice::from_ref(term), |group| &group.columns)
    }

    /// The free terms without which this one cannot be in.
    pub fn parents(&self, term: usize) -> &[usize] {
        self.group(term).map_or(&[], |group| &group.parents)
    }

    /// The number of columns that some terms have.
    pub fn width<'s>(&self, terms: impl IntoIterator<Item = &'s usize>) -> usize {
        terms.into_iter().map(|term| self.columns(term).len()).sum()
    }
}

/// Refuses groups that overlap, reach past the design, or could not all bring what they name.
pub(crate) fn check_groups(groups: &[ColumnGroup], columns: usize) -> Result<(), Error> {
    let mut owners = BTreeMap::new();
    for (group, own) in groups.iter().enumerate() {
        let refuse = |column, fault| Err(Error::Group { group, column, fault });
        if let Some(&column) = own.columns.iter().chain(&own.brings).find(|&&j| j >= columns) {
            return refuse(column, "which the design lacks");
        }
        if let Some(&column) = own.columns.iter().find(|&&j| owners.insert(j, group).is_some()) {
            return refuse(column, "which a group has already");
        }
    }
    for (group, own) in groups.iter().enumerate() {
        let refuse = |column, fault| Err(Error::Group { group, column, fault });
        let brings = BTreeSet::from_iter(&own.brings);
        if let Some(&column) = own.columns.iter().find(|j| brings.contains(j)) {
            return refuse(column, "both as its own and as one that it brings");
        }
        for parent in BTreeSet::from_iter(own.brings.iter().filter_map(|j| owners.get(j))) {
            let ColumnGroup { columns, brings: further } = &groups[*parent];
            if columns.iter().chain(further).any(|j| !brings.contains(j)) {
                let column = *columns.iter().find(|j| brings.contains(j)).unwrap_or(&columns[0]);
                return refuse(column, "but not all that its group has and brings");
            }
        }
    }
    Ok(())
}
