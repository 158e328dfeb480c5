from pathlib import Path

from spack.package import EnvironmentModifications, conflicts, depends_on, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


class Symnmf(CMakePackage, CudaPackage):
    """Clusters financial instruments by symmetric NMF of their dependence matrix."""

    git = Path(__file__).resolve().parents[6].as_uri()  # the checkout that holds this recipe

    version("main", branch="main")
    variant("parquet", default=True, description="Read Parquet and Feather files")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("pkgconfig", type="build")  # by which CMake finds MPI, HDF5 and expat
    depends_on("mpi")
    depends_on("hdf5@1.10.7: +mpi")
    conflicts("^hdf5@1.12.0", msg="it cannot turn off file locks")
    depends_on("kokkos@4.7.01:5 +pic cxxstd=20")
    depends_on("highway@1.0.3")
    depends_on("eigen@3.4")
    depends_on("cli11@2.1")
    depends_on("fmt@9.1 +pic")
    depends_on("date +tz +shared tzdb=system")
    for library in ("nlohmann-json", "random123", "libcsv", "minizip", "expat", "zlib-api"):
        depends_on(library)
    depends_on("utf8proc")
    depends_on("boost +math", type="build")
    # pandas packs Parquet with Snappy and Feather with LZ4, and Polars uses Zstandard.
    depends_on("arrow@19: +parquet +ipc +snappy +lz4 +zstd +zlib +brotli", when="+parquet")
    for module in ("python@3.11:", "py-h5py", "py-matplotlib"):  # for the report
        depends_on(module, type=("build", "run"))

    depends_on("kokkos ~cuda", when="~cuda")
    depends_on("nccl@2.14:", when="+cuda")
    for arch in CudaPackage.cuda_arch_values:
        depends_on(f"kokkos +cuda +wrapper cuda_arch={arch}", when=f"+cuda cuda_arch={arch}")
        depends_on(f"nccl cuda_arch={arch}", when=f"+cuda cuda_arch={arch}")
    conflicts("cuda_arch=none", when="+cuda", msg="give cuda_arch=100 for GB200, or 90 for H100")

    def cmake_args(self) -> list[str]:
        return [
            self.define_from_variant("SYMNMF_PARQUET", "parquet"),
            self.define_from_variant("SYMNMF_REQUIRE_CUDA", "cuda"),
            self.define("MPI_HOME", self.spec["mpi"].prefix),
            self.define("HDF5_ROOT", self.spec["hdf5"].prefix),
            self.define("Kokkos_ROOT", self.spec["kokkos"].prefix),
            self.define("SYMNMF_PYTHON", self.spec["python"].command.path),
        ]

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        # One Kokkos gives one program, and the job scripts take its name from here.
        name = "symnmf-cuda" if self.spec.satisfies("+cuda") else "symnmf"
        env.set("SYMNMF", self.prefix.bin.join(name))
