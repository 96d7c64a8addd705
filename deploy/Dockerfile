# From the checkout, after `mil export starter --output_dir model`:
#   docker build --file deploy/Dockerfile --tag mil .
#   docker run --publish 8000:8000 --env MIL_API_KEY mil
FROM python:3.11-slim
COPY deploy/requirements.txt /tmp/
RUN pip install --no-cache-dir --no-deps --requirement /tmp/requirements.txt
COPY README.md LICENSE pyproject.toml setup.* /source/
COPY modeling_mil /source/modeling_mil
COPY datasets_scripts /source/datasets_scripts
RUN pip install --no-cache-dir --no-deps /source && rm -r /source && useradd --create-home mil
COPY --chown=mil model /model
USER mil
WORKDIR /home/mil
ENV HF_HUB_OFFLINE=1
CMD ["mil", "serve", "--model", "/model", "--host", "0.0.0.0"]
