//! The columns that enter or leave a model together.

use optim::ColumnGroup;

use crate::error::{Error, Result};
use crate::terms::{Features, Variables};

/// Each term of several columns or with lower-order terms, and each of the caller's own groups.
pub(super) fn of_terms(
    variables: &Variables,
    features: &Features,
    stated: &[(String, Vec<String>)],
    predictors: usize,
) -> Result<Vec<ColumnGroup>> {
    let (mut groups, mut is_taken) = (Vec::new(), vec![false; features.names.len()]);
    let group_of = |mut columns: Vec<usize>| {
        columns.sort_unstable();
        let lower = |&column: &usize| variables.lower_order(features.variables[column]);
        let mut brings =
            Vec::from_iter(columns.iter().flat_map(lower).flat_map(|&v| features.of(v)));
        brings.sort_unstable();
        brings.dedup();
        brings.retain(|column| columns.binary_search(column).is_err());
        ColumnGroup { columns, brings }
    };
    for (_, members) in stated {
        let mut columns = Vec::new();
        for name in members {
            for column in features.columns_named(variables, name)?.filter(|&j| j < predictors) {
                if std::mem::replace(&mut is_taken[column], true) {
                    return Err(Error::column(name, "is in the groups of columns twice"));
                }
                columns.push(column);
            }
        }
        groups.push(group_of(columns));
    }
    for (term, columns) in features.spans().filter(|own| own.1.end <= predictors) {
        if !term.is_plain_number() && !is_taken[columns.clone()].contains(&true) {
            groups.push(group_of(columns.collect()));
        }
    }
    groups.retain(|group| group.columns.len() + group.brings.len() > 1);
    groups.sort_unstable_by_key(|group| group.columns[0]);
    Ok(groups)
}
