# Builds a CMake project's program myjob into an image that jobs can name. From its folder, with the
# version of Iskra in VERSION:
#   docker build --file example.Dockerfile --build-arg VERSION --tag myjob:1 .
ARG VERSION
FROM iskra-sdk:${VERSION} AS build
COPY . /src
RUN cmake -B /build && cmake --build /build && iskra-collect /image /usr/local/bin /build/myjob

FROM iskra-executor:${VERSION}
COPY --from=build /image /
