#!/usr/bin/env bash
# Fuzzes the readers under AddressSanitizer and a cap of 2 GB:  run.sh BUILD [SECONDS]
# It spends that time on tables, workbooks, archives, lists, .npy and Matrix Market, and beside
# them the same time on .spz files.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "$1"/fuzz/{corpus,spz}
cd "$1/fuzz"

read -ra includes < <(pkg-config --cflags mpich hdf5-mpich eigen3)
read -ra libraries < <(pkg-config --libs-only-L --libs-only-l mpich hdf5-mpich)
read -ra includes < <(printf '%s\n' "${includes[@]}" | grep '^-I' | xargs)
printf '#include "%s"\n' "$root"/src/io/{.,arrays,hdf5,lists,output,schema,source,sparse,spz,table}/*.cpp "$root"/src/io/parquet/absent.cpp \
  "$root"/src/core/*.cpp "$root"/src/comm/{choosing,comm,lists,mpi_collectives,names,nccl_absent,shared_file}.cpp \
  "$root/verify/fuzz/readers_fuzz.cpp" >all.cpp
# The readers never reach a kernel, so those come uninstrumented from the build with Debian's Kokkos.
clang++ -std=c++20 -O1 -g -fsanitize=fuzzer,address -D_GLIBCXX_ASSERTIONS -DMPICH_SKIP_MPICXX -DUSE_OS_TZDB=1 -DONLY_C_LOCALE=1 \
  -I"$root" -I"$root/include" "${includes[@]}" all.cpp -o fuzzer "${libraries[@]}" -lcsv -lutf8proc -lz -lminizip -lexpat -lfmt -ldate-tz \
  ../libsymnmf_kernels.a ../libsymnmf_simd.a -ltrilinos_kokkoscore -lhwy

for form in "$root"/verify/data/forms/*.?sv; do
  head -n 9 "$form" | cut -c1-70 | sed 's/[,;\t][^,;\t]*$//' >"corpus/$(basename "$form")"
done
printf ',A,B\nA,1,0.5\nB,0.5,1\n' >corpus/matrix.csv
printf '%%%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n2 1 1\n' >corpus/graph.mtx
printf '\x93NUMPY\x01\x00\x3c\x00%-59s\n%16s' "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 2), }" "" >corpus/matrix.npy
printf 'source,target,weight\nA,B,1\nB,C,2\nC,A,1\nC,D,3\n' >corpus/edges.csv
printf ',ticker,sector\n0,A,x\n1,B,y\n' >corpus/truth.csv
printf 'Date,A(P),A(VO),B(P),B(VO)\n202101040000,1.5,900,2.5,100\n202101040100,1.6,100,2.4,800\n' >corpus/fields.csv
printf 'date,ticker,weight,side\n2024-01-02,A,1,long\n2024-01-02,B,1,short\n,Total,2,\n' >corpus/book.csv
printf 'fund,0.25,0.5,1\nF1,1.5,2.5,3.5\nF2,4.5,1.5,2.5\nF3,1,2,1\nTotal,7,6,7\n' >corpus/scale.csv
printf 'time,ticker,Close,Adj Close\n1609718400,A,1.5,\n1609804800000,A,-1.6,1.4\n' >corpus/times.csv
printf 'u,v\n0,1\n1,2\n2,0\n2,3\n' >corpus/nodes.csv
gzip -c corpus/clean.csv >corpus/clean.csv.gz
gzip -c corpus/graph.mtx >corpus/graph.mtx.gz
printf '<x><row><c r="A1" t="s"><v>0</v></c><c r="C1" t="inlineStr"><t>A</t></c></row><row><c s="1"><v>44200</v></c><c><v>1.5</v></c></row><mergeCell ref="A2:B3"/><t>_x000D_</t></x>' >corpus/sheet.xml
python3 -c "import zipfile; z = zipfile.ZipFile('corpus/two.zip', 'w'); [z.writestr(n, 'Date,Close\n2021-01-04,1\n') for n in ('a.csv', 'b.csv')]"
python3 -c "import zipfile; zipfile.ZipFile('corpus/nested.zip', 'w').write('corpus/clean.csv.gz')"
cp "$root"/verify/data/spz/*.spz spz/

fuzz() {
  ASAN_OPTIONS=detect_leaks=0 UCX_MEM_EVENTS=no UCX_HANDLE_ERRORS=none \
    ./fuzzer "$1" -max_len="$2" -max_total_time="$3" -rss_limit_mb=2048 -timeout=10 -print_final_stats=1 2>"$1.log" ||
    { tail -n 40 "$1.log" && return 1; }
  grep -HE '^(Done|stat::)' "$1.log"
}
ONLY_SPZ=1 fuzz spz 12000 "${2:-600}" &
fuzz corpus 1024 "${2:-600}"
wait $!
