# Qualifies a design on every push, and shows each check in the merge request. ROCELAB_DEB is the
# address of the package that scripts/package made.
qualify:
  image: debian:12
  script:
    - apt-get update && apt-get install -y curl cmake g++ make verilator
    - curl -fsSL "$ROCELAB_DEB" -o rocelab.deb && apt-get install -y ./rocelab.deb
    - cmake -S . -B build && cmake --build build
    - rocelab qualify bench.toml --out results
  artifacts:
    when: always
    paths: [results]
    reports:
      junit: results/junit.xml
