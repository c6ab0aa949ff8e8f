//! Finds each peer, or installs it into `.peers/`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Package {
    Glmnet,
    Lars,
    Lme4,
    Mice,
    Adelie,
    Sklearn,
    Skglm,
    Dcor,
    /// Undilute's own Python package.
    Binding,
}

/// A package that is ready to run.
pub struct Installed {
    pub version: String,
    pub interpreter: PathBuf,
    /// Its worker, in [`scripts`].
    pub script: &'static str,
}

impl Package {
    pub fn name(self) -> &'static str {
        match self {
            Self::Glmnet => "glmnet",
            Self::Lars => "lars",
            Self::Lme4 => "lme4",
            Self::Mice => "mice",
            Self::Adelie => "adelie",
            Self::Sklearn => "scikit-learn",
            Self::Skglm => "skglm",
            Self::Dcor => "dcor",
            Self::Binding => "undilute",
        }
    }

    pub fn install(self) -> Result<Installed> {
        match self {
            Self::Glmnet | Self::Lars | Self::Lme4 | Self::Mice => r_package(self.name()),
            Self::Binding => binding(),
            _ => python_package(self.name()),
        }
    }
}

/// The ignored folder that holds the peers and their input.
pub fn home() -> PathBuf {
    crate::in_workspace(".peers")
}

pub fn scripts() -> PathBuf {
    crate::in_workspace("benches/peers")
}

/// Where Undilute's Python package goes: outside the environment, as it is rebuilt on every run.
pub fn binding_folder() -> PathBuf {
    home().join("binding")
}

fn r_package(name: &str) -> Result<Installed> {
    let find = |interpreter: PathBuf| -> Result<Installed> {
        let query =
            format!("cat(packageDescription(getNamespaceName(loadNamespace('{name}')))$Version)");
        let version = output(Command::new(&interpreter).args(["-e", &query]))?;
        Ok(Installed { version, interpreter, script: "worker.R" })
    };
    let prefix = home().join("r");
    let private = || find(prefix.join("bin/Rscript"));
    find("Rscript".into()).or_else(|_| private()).or_else(|_| {
        eprintln!("installing {name}");
        let action = if prefix.exists() { "install" } else { "create" };
        let arguments = [action, "--yes", "--channel", "conda-forge", &format!("r-{name}")];
        output(Command::new("micromamba").args(arguments).arg("--prefix").arg(&prefix))?;
        private()
    })
}

fn python_package(name: &str) -> Result<Installed> {
    let environment = home().join("py");
    let python = environment.join("bin/python");
    if !python.exists() {
        output(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
    }
    find_in_python(&python, name).or_else(|_| {
        eprintln!("installing {name}");
        let requirements = scripts().join("requirements.txt");
        output(pip_install(&python).arg(name).arg("--constraint").arg(requirements))?;
        find_in_python(&python, name)
    })
}

fn binding() -> Result<Installed> {
    // scikit-learn brings everything that the package imports.
    let python = python_package(Package::Sklearn.name())?.interpreter;
    eprintln!("building the Python package");
    let mut pip = pip_install(&python);
    pip.args(["--upgrade", "--no-deps", "--target"]).arg(binding_folder());
    output(pip.arg(crate::in_workspace("crates/python")))?;
    find_in_python(&python, Package::Binding.name())
}

fn find_in_python(python: &Path, name: &str) -> Result<Installed> {
    let query = format!("from importlib.metadata import version; print(version('{name}'))");
    let version =
        output(Command::new(python).args(["-c", &query]).env("PYTHONPATH", binding_folder()))?;
    Ok(Installed { version, interpreter: python.to_owned(), script: "worker.py" })
}

fn pip_install(python: &Path) -> Command {
    let mut command = Command::new(python);
    command.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]);
    command
}

/// What a command prints, or else its complaint as the error.
fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot start {program}"))?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    ensure!(output.status.success(), "{program} failed: {}", text(&output.stderr));
    Ok(text(&output.stdout))
}
